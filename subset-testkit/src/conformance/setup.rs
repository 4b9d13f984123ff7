//! The SQL that puts a case's tables and rows into a database, with no help from the runner.

use subset_core::{Dialect, Phase, Table, convert::translate};

use super::data::{Data, Row};

/// Creates the tables, fills them, and only then declares the foreign keys, so cycles need no order.
pub(super) fn script(data: &Data, dialect: Dialect) -> String {
    let translation = translate(&data.schema, dialect);
    let phase = |phase| translation.definition.phase(phase).map(|statement| statement.sql.clone());
    let mut script: Vec<String> = match dialect {
        Dialect::Sqlite => vec!["PRAGMA foreign_keys = OFF".into(), "BEGIN".into()],
        Dialect::MySql => vec!["SET foreign_key_checks = 0".into()],
        _ => Vec::new(),
    };
    script.extend(phase(Phase::BeforeRows));
    for (table, rows) in translation.schema.tables.iter().zip(&data.rows) {
        script.extend(inserts(table, rows, dialect));
    }
    script.extend(phase(Phase::Indexes));
    script.extend(phase(Phase::References).map(|sql| match dialect {
        Dialect::Postgres if data.has_orphans => format!("{sql} NOT VALID"),
        Dialect::SqlServer if data.has_orphans => sql.replacen(" ADD ", " WITH NOCHECK ADD ", 1),
        _ => sql,
    }));
    script.extend(phase(Phase::AfterRows));
    if dialect == Dialect::Sqlite {
        script.push("COMMIT".into());
    }
    script.join(";\n")
}

/// Stores the rows as they are, and leaves the table's counter just past them.
fn inserts(table: &Table, rows: &[Row], dialect: Dialect) -> Vec<String> {
    let name = dialect.quote_table(&table.name);
    let columns = dialect.quote_list(table.columns.iter().map(|column| &column.name));
    let tuple = |row: &Row| {
        let cells = row.iter().zip(&table.columns);
        let cells = cells.map(|(value, column)| dialect.literal(value, &column.kind));
        format!("({})", cells.collect::<Vec<_>>().join(", "))
    };
    // SQL Server takes 1,000 rows in one statement.
    let mut script: Vec<_> = rows
        .chunks(1000)
        .map(|chunk| chunk.iter().map(tuple).collect::<Vec<_>>().join(", "))
        .map(|tuples| format!("INSERT INTO {name} ({columns}) VALUES {tuples}"))
        .collect();
    let counter = table.columns.iter().find(|column| column.generation.is_counter());
    match (counter.filter(|_| !rows.is_empty()), dialect) {
        (Some(counter), Dialect::Postgres) => script.push(format!(
            "SELECT setval(pg_get_serial_sequence({}, {}), max({})) FROM {name}",
            dialect.text_literal(&name),
            dialect.text_literal(&counter.name),
            dialect.quote(&counter.name),
        )),
        (Some(_), Dialect::SqlServer) => {
            script.insert(0, format!("SET IDENTITY_INSERT {name} ON"));
            script.push(format!("SET IDENTITY_INSERT {name} OFF"));
        }
        _ => {}
    }
    script
}
