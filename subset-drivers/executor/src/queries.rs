//! Small queries that runs ask of either side.

use futures::TryStreamExt;
use subset_core::{Plan, Query, Table, TableName, Value};

use crate::{Error, Failure, Result, driver::Session};

/// The sum of each column of a query for integers.
pub(crate) async fn sums(session: &(impl Session + ?Sized), query: Query) -> Result<Vec<u64>> {
    let mut sums = vec![0; query.columns.len()];
    let mut batches = session.query(query);
    while let Some(rows) = batches.try_next().await? {
        for (sum, value) in rows.iter().flat_map(Iterator::enumerate) {
            let Value::Int(number) = value else {
                return Err(Error::database(
                    "counting rows",
                    Failure::Other,
                    "the driver gave a count that is not an integer",
                ));
            };
            sums[sum] += number.unsigned_abs();
        }
    }
    Ok(sums)
}

pub(crate) async fn tables_with_rows(
    session: &(impl Session + ?Sized),
    tables: &[&Table],
) -> Result<Vec<TableName>> {
    let mut found = Vec::new();
    for chunk in tables.chunks(200) {
        let Some(dialect) = session.dialect() else {
            return Err(Error::unsupported(
                "the target cannot be queried",
                "choose a target with no tables",
            ));
        };
        let mut probes = Vec::new();
        for table in chunk {
            probes.push(format!(
                "CASE WHEN EXISTS (SELECT 1 FROM {}) THEN 1 ELSE 0 END",
                dialect.own_rows(table)
            ));
        }
        let answers =
            sums(session, Query::integers(format!("SELECT {}", probes.join(", ")), chunk.len()))
                .await?;
        found.extend(
            chunk
                .iter()
                .zip(answers)
                .filter(|(_, answer)| *answer > 0)
                .map(|(table, _)| table.name.clone()),
        );
    }
    Ok(found)
}

/// Has the server check each piece of SQL text in the spec by itself, so that an error names it.
pub(crate) async fn check_texts(session: &(impl Session + ?Sized), plan: &Plan) -> Result<()> {
    let Some(dialect) = session.dialect() else { return Ok(()) };
    for check in plan.text_checks(dialect)? {
        let Err(error) = sums(session, check.query).await else { continue };
        let Error::Database { failure: Failure::Statement | Failure::Data, message, .. } = error
        else {
            return Err(error);
        };
        let columns = plan.schema().get(&check.table).into_iter().flat_map(|table| &table.columns);
        let names: Vec<_> = columns.map(|column| column.name.as_str()).collect();
        let problem =
            format!("{message}; correct it (the table's columns are {})", names.join(", "));
        return Err(subset_core::Error::Predicate {
            table: check.table,
            setting: check.setting,
            problem,
        }
        .into());
    }
    Ok(())
}
