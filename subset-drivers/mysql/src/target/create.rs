//! Creates the missing tables, and whatever comes after their rows.

use std::collections::{HashMap, HashSet};

use subset_core::{Phase, Statement, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Load, TableState},
};

use super::{MySqlTarget, Style, adapt, marks};
use crate::{
    SQL, catalog,
    lexer::{self, Listing},
};

/// From this size on, building indexes afterwards saves more than another `ALTER TABLE` costs.
const MANY_ROWS: u64 = 20_000;

/// The default Unicode collations of MySQL and MariaDB, which each lacks, and the nearest to take.
const NEAREST_COLLATIONS: [(&str, &str); 3] = [
    ("utf8mb4_0900_", "utf8mb4_uca1400_nopad_"),
    ("utf8mb4_uca1400_", "utf8mb4_0900_"),
    ("utf8mb4_nopad_", "utf8mb4_0900_"),
];

/// What is left to create once the rows are in.
#[derive(Default)]
pub(super) struct Remaining {
    pub(super) keys: Vec<Statement>,
    pub(super) objects: Vec<Statement>,
}

impl MySqlTarget {
    pub(super) async fn create_missing(&self, load: &Load, style: Style) -> Result<Remaining> {
        let missing: HashMap<_, _> = load
            .tables
            .iter()
            .filter(|entry| entry.state == TableState::Missing)
            .map(|entry| (&load.schema.tables[entry.position].name, entry.expected_rows))
            .collect();
        let mut remaining = Remaining::default();
        if missing.is_empty() {
            return Ok(remaining);
        }
        let Some(definition) = &load.definition else {
            let problem = "the target lacks tables, and the source has no definition of them";
            return Err(Error::unsupported(problem, "create the tables first"));
        };
        let existing = catalog::objects(&self.wire).await?;
        let existing: HashSet<_> = existing.iter().map(|it| (&*it.kind, &*it.name)).collect();
        let wanted = definition.statements.iter().filter(|statement| match &statement.table {
            Some(table) => missing.contains_key(table),
            None => !existing.contains(&(&*statement.object, &*statement.name)),
        });
        let mut keys: HashMap<&TableName, Vec<String>> = HashMap::new();
        let mut first = Vec::new();
        for statement in wanted {
            match (statement.phase, &statement.table, as_clause(statement)) {
                (Phase::AfterRows, ..) => remaining.objects.push(statement.clone()),
                (Phase::BeforeRows, ..) => first.push(statement),
                (_, Some(table), Some(clause)) => keys.entry(table).or_default().push(clause),
                _ => remaining.keys.push(statement.clone()),
            }
        }
        let mut mark = if style == Style::Fresh { marks::FIRST } else { marks::UNTIL_COMMIT };
        for statement in first {
            let listing = Listing::parse(&statement.sql).filter(|_| statement.object == "TABLE");
            let (Some(table), Some(mut listing)) = (&statement.table, listing) else {
                self.create(statement).await?;
                continue;
            };
            // DDL commits, so beside existing tables nothing that can fail may follow the rows.
            let waits = style == Style::Fresh
                && missing.get(table).is_some_and(|rows| rows.is_none_or(|rows| rows >= MANY_ROWS));
            let adapted = |item: &str| {
                adapt::item(item, table, self.wire.is_mariadb, &mut self.state().left_out)
            };
            let items: Vec<_> = listing.items.iter().filter_map(|item| adapted(item)).collect();
            listing.items = items.iter().map(String::as_str).collect();
            let keys = keys.remove(table).unwrap_or_default();
            let keys: Vec<_> = keys.iter().filter_map(|key| adapted(key)).collect();
            let (later, now): (Vec<_>, Vec<_>) = keys
                .iter()
                .map(String::as_str)
                .partition(|key| waits && !key.starts_with("UNIQUE"));
            listing.items.extend(now);
            let options = marks::with_mark(listing.tail, mark);
            listing.tail = &options;
            self.create(&Statement::new(Phase::BeforeRows, "TABLE", &table.name, listing.write()))
                .await?;
            if mark == marks::FIRST {
                mark = marks::FURTHER;
            }
            if !later.is_empty() {
                let sql =
                    format!("ALTER TABLE {} ADD {}", SQL.quote_table(table), later.join(", ADD "));
                remaining.keys.push(Statement::new(
                    Phase::Indexes,
                    "THE KEYS OF",
                    &table.name,
                    sql,
                ));
            }
        }
        if style != Style::Fresh {
            for statement in std::mem::take(&mut remaining.keys) {
                self.create(&statement).await?;
            }
        }
        Ok(remaining)
    }

    /// Runs one statement of a definition, and remembers any object that no table takes with it.
    pub(super) async fn create(&self, statement: &Statement) -> Result<()> {
        let action = format!("creating {}", describe(statement));
        let mut outcome = self.wire.execute(&action, &*statement.sql).await;
        if let Err(Error::Database { message, .. }) = &outcome
            && message.starts_with("Unknown collation")
            && let Some((sql, note)) = with_nearest_collations(&statement.sql, message)
        {
            outcome = self.wire.execute(&action, sql).await;
            if statement.object == "TABLE" {
                self.state().left_out.insert(note);
            }
        }
        if let Err(Error::Database { failure, message, .. }) = &mut outcome
            && matches!(
                (statement.phase, failure),
                (Phase::BeforeRows, Failure::Statement | Failure::Other)
                    | (Phase::Indexes | Phase::References, Failure::Statement)
            )
        {
            *message +=
                "; where the two servers' DDL differs, create the table in the target first";
        }
        outcome?;
        if matches!(&*statement.object, "VIEW" | "FUNCTION" | "PROCEDURE" | "PACKAGE" | "SEQUENCE")
        {
            let undo =
                format!("DROP {} IF EXISTS {}", statement.object, SQL.quote(&statement.name));
            self.state().undo.push(undo);
        }
        Ok(())
    }

    /// Creates views, routines and triggers. One that the server refuses costs no row, and is reported.
    pub(super) async fn create_objects(&self, objects: &[Statement]) -> Result<()> {
        for statement in objects {
            match self.create(statement).await {
                Err(Error::Database { failure, message, .. }) if failure != Failure::Busy => {
                    self.state().left_out.insert(format!("{}: {message}", describe(statement)));
                }
                other => other?,
            }
        }
        if !objects.is_empty() {
            let restore = format!("SET NAMES utf8mb4; SET sql_mode = '{}'", super::SQL_MODE);
            self.wire.execute("setting up the session", restore).await?;
        }
        Ok(())
    }
}

fn describe(statement: &Statement) -> String {
    format!("{} {}", statement.object.to_lowercase(), statement.name)
}

/// An index or a foreign key as it would stand in its table's `CREATE TABLE`.
fn as_clause(statement: &Statement) -> Option<String> {
    let table = SQL.quote_table(statement.table.as_ref()?);
    if let Some(clause) = statement.sql.strip_prefix(&format!("ALTER TABLE {table} ADD ")) {
        return Some(clause.to_owned());
    }
    let (index, columns) =
        statement.sql.strip_prefix("CREATE ")?.split_once(&format!(" ON {table} "))?;
    Some(format!("{index} {columns}"))
}

/// The statement for the other of MySQL and MariaDB, and a note of the change. `refusal` names a
/// collation that this server lacks.
fn with_nearest_collations(sql: &str, refusal: &str) -> Option<(String, String)> {
    let (from, to) = NEAREST_COLLATIONS.into_iter().find(|(from, _)| refusal.contains(from))?;
    let is_setting = sql.starts_with("SET ");
    let mut changed = sql.to_owned();
    for token in lexer::tokens(sql).iter().rev() {
        let name = if is_setting { token.text.trim_matches('\'') } else { token.text };
        // One table may have both of MariaDB's families.
        let mut families = NEAREST_COLLATIONS.iter().filter(|(_, nearest)| *nearest == to);
        if let Some(rest) = families.find_map(|(from, _)| name.strip_prefix(from)) {
            let nearest = format!("{to}{}", rest.trim_start_matches("nopad_"))
                .replace("uca1400_nopad_bin", "nopad_bin");
            changed.replace_range(token.start..token.end(), &nearest);
        }
    }
    Some((changed, format!("the collations {from}*, which this server lacks: tables have {to}*")))
}
