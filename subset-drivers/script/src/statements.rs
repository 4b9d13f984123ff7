//! The text of a script's statements in each dialect.

use subset_core::{Column, Dialect, Kind, Reference, Rows, Table};

use crate::{
    file::HEADER,
    literal::{literal, text},
};

/// SQL Server's limit for one `VALUES`.
const MOST_ROWS: usize = 1000;

/// The size at which an `INSERT` ends, well within MySQL's `max_allowed_packet`.
const MOST_BYTES: usize = 512 * 1024;

/// The script's first lines: how to load it, and the settings that its literals assume.
pub(crate) fn opening(dialect: Dialect) -> String {
    let (command, settings) = match dialect {
        Dialect::Postgres => (
            "psql -v ON_ERROR_STOP=1 -f FILE DATABASE",
            "SET client_encoding = 'UTF8';\nSET standard_conforming_strings = on;\nBEGIN;\n\
             SET LOCAL check_function_bodies = off;\nSET LOCAL IntervalStyle = postgres;\n\
             SET LOCAL lc_monetary = 'C';\nSET LOCAL xmloption = content;\n",
        ),
        Dialect::MySql => (
            "mysql DATABASE < FILE",
            "SET NAMES utf8mb4;\nSET time_zone = '+00:00';\n\
             SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION';\n\
             SET autocommit = 0;\n",
        ),
        Dialect::SqlServer => (
            "sqlcmd -b -d DATABASE -i FILE",
            "SET XACT_ABORT ON;\nSET NOCOUNT ON;\nSET QUOTED_IDENTIFIER ON;\nSET ANSI_NULLS ON;\n\
             SET ANSI_WARNINGS ON;\nSET DATEFORMAT ymd;\nBEGIN TRANSACTION;\nGO\n",
        ),
        _ => ("sqlite3 -bail DATABASE < FILE", "PRAGMA foreign_keys = ON;\nBEGIN;\n"),
    };
    // Without the mark, sqlcmd on Windows reads the file in the system's code page.
    let mark = if dialect == Dialect::SqlServer { "\u{feff}" } else { "" };
    format!("{mark}{HEADER} for {dialect}. Load it with: {command}\n\n{settings}\n")
}

pub(crate) fn closing(dialect: Dialect) -> String {
    let restore = if dialect == Dialect::MySql { "SET autocommit = 1;\n" } else { "" };
    terminated(dialect, "COMMIT") + restore
}

/// A statement as the dialect's client must see it to send it whole and unchanged.
pub(crate) fn terminated(dialect: Dialect, sql: &str) -> String {
    let sql = sql.trim_end().trim_end_matches(';');
    let last_line = sql.rsplit('\n').next().unwrap_or_default();
    let gap = if last_line.contains("--") || last_line.contains('#') { "\n" } else { "" };
    match dialect {
        Dialect::SqlServer if sql.contains("$(") || sql.lines().any(is_sqlcmd_command) => {
            format!(
                "DECLARE @statement nvarchar(max) = {};\nEXEC (@statement);\nGO\n",
                text(dialect, sql)
            )
        }
        Dialect::SqlServer => format!("{sql}{gap};\nGO\n"),
        // The body of a trigger or routine holds semicolons of its own.
        Dialect::MySql
            if sql.contains(';')
                && sql.get(..6).is_some_and(|verb| verb.eq_ignore_ascii_case("CREATE")) =>
        {
            let delimiter = (0u64..)
                .map(|number| format!("//{number}//"))
                .find(|delimiter| !sql.contains(delimiter))
                .unwrap_or_default();
            format!("DELIMITER {delimiter}\n{sql}\n{delimiter}\nDELIMITER ;\n")
        }
        _ => format!("{sql}{gap};\n"),
    }
}

fn is_sqlcmd_command(line: &str) -> bool {
    let line = line.trim_start();
    let word =
        line.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
    line.starts_with([':', '!'])
        || ["go", "exit", "quit", "reset", "ed"]
            .iter()
            .any(|command| word.eq_ignore_ascii_case(command))
}

/// `INSERT`s for a batch, one row a line.
pub(crate) fn inserts(dialect: Dialect, table: &Table, rows: &Rows) -> Vec<String> {
    let columns = rows.columns();
    let has_counter = columns.iter().any(|column| column.generation.is_counter());
    let name = dialect.quote_table(&table.name);
    let head = format!(
        "INSERT INTO {name} ({}){} VALUES\n",
        dialect.quote_list(columns.iter().map(|column| &column.name)),
        if has_counter && dialect == Dialect::Postgres { " OVERRIDING SYSTEM VALUE" } else { "" }
    );
    let identity_insert = |state: &str| {
        let object = dialect.text_literal(&name);
        format!("IF IDENT_SEED({object}) IS NOT NULL SET IDENTITY_INSERT {name} {state}")
    };
    let mut statements = Vec::new();
    let (mut values, mut count) = (String::new(), 0);
    for (number, row) in rows.iter().enumerate() {
        values.push_str(if count == 0 { "(" } else { ",\n(" });
        for (position, (value, column)) in row.zip(columns.iter()).enumerate() {
            values.push_str(if position == 0 { "" } else { ", " });
            values.push_str(&literal(dialect, &value, column));
        }
        values.push(')');
        count += 1;
        if count == MOST_ROWS || values.len() >= MOST_BYTES || number + 1 == rows.len() {
            statements.push(if has_counter && dialect == Dialect::SqlServer {
                format!("{};\n{head}{values};\n{}", identity_insert("ON"), identity_insert("OFF"))
            } else {
                format!("{head}{values}")
            });
            (values, count) = (String::new(), 0);
        }
    }
    statements
}

/// An `UPDATE` for each row, which is found by its first `key_columns` columns.
pub(crate) fn updates(dialect: Dialect, table: &Table, key_columns: usize, rows: &Rows) -> String {
    let given = |column: &&Column| rows.columns().iter().any(|other| other.name == column.name);
    // Naming a column keeps ON UPDATE CURRENT_TIMESTAMP from firing.
    let kept: String = (table.columns.iter())
        .filter(|column| dialect == Dialect::MySql && column.is_writable() && !given(column))
        .filter(|column| matches!(column.kind, Kind::Timestamp { .. } | Kind::Instant { .. }))
        .map(|column| format!(", {0} = {0}", dialect.quote(&column.name)))
        .collect();
    let name = dialect.own_rows(table);
    let update = |row: usize| {
        let pairs: Vec<_> = (rows.row(row).zip(rows.columns().iter()))
            .map(|(value, column)| {
                format!("{} = {}", dialect.quote(&column.name), literal(dialect, &value, column))
            })
            .collect();
        let (key, changes) = pairs.split_at(key_columns);
        terminated(
            dialect,
            &format!("UPDATE {name} SET {}{kept} WHERE {}", changes.join(", "), key.join(" AND ")),
        )
    };
    (0..rows.len()).map(update).collect()
}

/// Moves a PostgreSQL column's sequence past its keys, and never down. The other engines' counters
/// follow the rows by themselves.
pub(crate) fn move_sequence(table: &Table, column: &Column) -> String {
    let dialect = Dialect::Postgres;
    let name = dialect.quote_table(&table.name);
    let sequence = match &column.sequence {
        Some(sequence) => text(dialect, sequence),
        None => format!(
            "pg_get_serial_sequence({}, {})",
            text(dialect, &name),
            text(dialect, &column.name)
        ),
    };
    format!(
        "SELECT setval(seqrelid, largest::bigint) FROM pg_sequence, (SELECT max({}) AS largest FROM {name}) AS keys\n\
         WHERE seqrelid = {sequence}::regclass AND seqincrement > 0\n  \
         AND largest >= coalesce(pg_sequence_last_value({sequence}::regclass), seqstart);\n",
        dialect.quote(&column.name)
    )
}

/// Writes the `INSERT`s of tables whose rows may refer to one another in any order.
pub(crate) struct Cycle<'a> {
    dialect: Dialect,
    /// The tables whose foreign keys exist while the rows load.
    tables: Vec<&'a Table>,
    inserts: usize,
}

impl<'a> Cycle<'a> {
    pub(crate) fn new(dialect: Dialect, tables: Vec<&'a Table>) -> Self {
        Self { dialect, tables, inserts: 0 }
    }

    pub(crate) fn add(&mut self, insert: &str) -> String {
        self.inserts += 1;
        let before = match self.dialect {
            // PostgreSQL checks foreign keys at the end of a statement, so the cycle is one.
            Dialect::Postgres => {
                let lead = if self.inserts == 1 { "WITH" } else { "," };
                return format!("{lead} rows_{} AS ({insert}\n)", self.inserts);
            }
            _ if self.inserts > 1 => String::new(),
            Dialect::MySql => "SET foreign_key_checks = 0;\n".to_owned(),
            Dialect::SqlServer => self.alter_tables("NOCHECK"),
            // It lasts until the commit, which checks them.
            _ => "PRAGMA defer_foreign_keys = ON;\n".to_owned(),
        };
        before + &terminated(self.dialect, insert)
    }

    /// `references` are the foreign keys of the cycle's tables.
    pub(crate) fn end<'r>(self, references: impl Iterator<Item = &'r Reference>) -> String {
        match self.dialect {
            _ if self.inserts == 0 => String::new(),
            Dialect::Postgres => " SELECT;\n".to_owned(),
            Dialect::MySql => {
                references.map(refuse_orphans).collect::<String>() + "SET foreign_key_checks = 1;\n"
            }
            Dialect::SqlServer => self.alter_tables("WITH CHECK CHECK"),
            _ => String::new(),
        }
    }

    fn alter_tables(&self, action: &str) -> String {
        let alter = |table: &&Table| {
            format!("ALTER TABLE {} {action} CONSTRAINT ALL", self.dialect.quote_table(&table.name))
        };
        self.tables.iter().map(|table| terminated(self.dialect, &alter(table))).collect()
    }
}

/// MySQL never checks rows that came in while its checks were off, and has no `SIGNAL` under a
/// condition outside a routine. A value that a setting refuses fails too, and shows in the error.
fn refuse_orphans(reference: &Reference) -> String {
    let dialect = Dialect::MySql;
    let (matches, is_set): (Vec<_>, Vec<_>) =
        (reference.columns.iter().zip(&reference.parent_columns))
            .map(|(own, facing)| {
                let (own, facing) = (dialect.quote(own), dialect.quote(facing));
                (format!("p.{facing} = c.{own}"), format!("c.{own} IS NOT NULL"))
            })
            .unzip();
    format!(
        "SET foreign_key_checks = IF(EXISTS (SELECT 1 FROM {} AS c WHERE {}\n  \
         AND NOT EXISTS (SELECT 1 FROM {} AS p WHERE {})),\n  {}, 'OFF');\n",
        dialect.quote_table(&reference.child),
        is_set.join(" AND "),
        dialect.quote_table(&reference.parent),
        matches.join(" AND "),
        text(dialect, &format!("a row has no parent by {reference}"))
    )
}
