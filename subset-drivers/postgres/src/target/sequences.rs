//! Moves sequences past the stored keys. A sequence does not roll back, so the statements that move
//! it are worked out first and run with the commit.

use subset_core::Table;
use subset_executor::{Error, Failure, Result};

use crate::{
    catalog::FED_COLUMNS,
    connection::{Connection, Record},
    sql,
};

const ACTION: &str = "moving sequences";

/// Fails unless the role can move every sequence that feeds one of these existing tables.
pub async fn check_rights(connection: &Connection, tables: &[&Table]) -> Result<()> {
    let columns = tables.iter().flat_map(|table| &table.columns);
    let names =
        sql::join(columns.filter_map(|column| column.sequence.as_deref()).map(sql::text), ",");
    if names.is_empty() {
        return Ok(());
    }
    let request = format!(
        "SELECT DISTINCT name FROM unnest(ARRAY[{names}]) AS name WHERE NOT has_sequence_privilege(name, 'UPDATE')"
    );
    let [denied] = connection.select(ACTION, request).await?;
    if denied.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "permission denied; GRANT SELECT, UPDATE ON SEQUENCE {} to this role",
        sql::join(denied.iter().map(|row| row.text(0)), ", ")
    );
    Err(Error::database(ACTION, Failure::Permission, problem))
}

/// The statements that move the sequences of `tables`, never backwards.
pub async fn moves(connection: &Connection, tables: &[&Table]) -> Result<String> {
    if tables.is_empty() {
        return Ok(String::new());
    }
    let request = format!(
        "SELECT position, attname, sequence::regclass, seqincrement > 0, seqmin, seqmax,
                has_sequence_privilege(sequence, 'SELECT')
         FROM {FED_COLUMNS} JOIN {} USING (relation) JOIN pg_sequence ON seqrelid = sequence
         JOIN pg_attribute a ON attrelid = relation AND a.attnum = fed.attnum",
        sql::listed(tables.iter().map(|table| &table.name))
    );
    let [columns] = connection.select(ACTION, request).await?;
    // A key outside the sequence's range can never collide with it.
    let furthest = |row: &Record| {
        let table = tables.get(row.number::<usize>(0).wrapping_sub(1))?;
        Some(format!(
            "SELECT {extreme}({column})::bigint FROM {table} WHERE {column} BETWEEN {least} AND {most}",
            extreme = if row.flag(3) { "max" } else { "min" },
            column = sql::name(row.text(1)),
            table = subset_core::Dialect::Postgres.own_rows(table),
            least = row.text(4),
            most = row.text(5),
        ))
    };
    let answers = connection.run(ACTION, sql::batch(columns.iter().filter_map(furthest))).await?;
    let moves = columns.iter().zip(&answers).filter_map(|(row, answer)| {
        let key = answer.rows.first()?.get(0)?;
        let (sequence, name) = (row.text(2), sql::text(row.text(2)));
        let (behind, further) = if row.flag(3) { ("<", "greatest") } else { (">", "least") };
        Some(match row.flag(6) {
            true => format!(
                "SELECT setval({name}, {key}) FROM {sequence}
                 WHERE last_value {behind} {key} OR last_value = {key} AND NOT is_called"
            ),
            // Without the right to read it, only drawing a value tells where it stands.
            false => format!("SELECT setval({name}, {further}({key}, nextval({name})))"),
        })
    });
    Ok(sql::batch(moves))
}
