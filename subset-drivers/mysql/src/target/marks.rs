//! How a table that a run created is known to be unfinished, since DDL cannot be rolled back.
//!
//! The mark starts the table's comment. It comes into being with the table, so no table that
//! someone else made, before or after a kill, can be taken for the run's.

use subset_executor::Result;

use crate::{SQL, catalog, lexer, wire::Wire};

/// On the first table of a load that creates all of its tables. Taking it off completes the load.
pub(super) const FIRST: &str = "[subset: unfinished load] ";
/// On its other tables.
pub(super) const FURTHER: &str = "[subset: part of a load] ";
/// On a table that is filled in one transaction with existing ones, whose commit completes it.
pub(super) const UNTIL_COMMIT: &str = "[subset: unfinished if empty] ";
const MARKS: [&str; 3] = [FIRST, FURTHER, UNTIL_COMMIT];

/// A table's options, with the mark added to their comment.
pub(super) fn with_mark(options: &str, mark: &str) -> String {
    let tokens = lexer::tokens(options);
    let own = &tokens[..tokens.iter().position(|it| it.is("PARTITION")).unwrap_or(tokens.len())];
    match own.windows(3).find(|option| option[0].is("COMMENT") && option[1].is("=")) {
        Some(option) => {
            let (before, after) = options.split_at(option[2].start + 1);
            format!("{before}{mark}{after}")
        }
        None => format!(" COMMENT='{mark}'{options}"),
    }
}

pub(crate) fn without_mark(text: &str) -> String {
    MARKS
        .iter()
        .fold(text.to_owned(), |text, mark| text.replace(mark, "").replace(mark.trim_end(), ""))
}

/// A table that carries a mark.
pub(super) struct Marked {
    name: String,
    comment: String,
    has_transactions: bool,
}

impl Marked {
    fn has(&self, mark: &str) -> bool {
        self.comment.starts_with(mark.trim_end())
    }
}

/// The one marked [`FIRST`] comes first.
pub(super) async fn find(wire: &Wire) -> Result<Vec<Marked>> {
    let sql = format!(
        "SELECT TABLE_NAME, TABLE_COMMENT, {} FROM information_schema.TABLES
         WHERE TABLE_SCHEMA = DATABASE() AND TABLE_COMMENT LIKE '[subset: %'",
        catalog::NO_TRANSACTIONS
    );
    let rows = wire.fetch("looking for unfinished tables", sql).await?;
    let mut tables: Vec<_> = rows
        .iter()
        .map(|row| Marked {
            name: row.text(0),
            comment: row.text(1),
            has_transactions: row.text(2) == "0",
        })
        .filter(|table| MARKS.iter().any(|mark| table.has(mark)))
        .collect();
    tables.sort_by_key(|table| !table.has(FIRST));
    Ok(tables)
}

pub(super) async fn remove(wire: &Wire, tables: &[Marked]) -> Result<()> {
    for chunk in tables.chunks(200) {
        let unmark = |table: &Marked| {
            // The option takes only a plain literal.
            let comment = without_mark(&table.comment).replace('\\', r"\\").replace('\'', "''");
            format!("ALTER TABLE {} COMMENT='{comment}'", SQL.quote(&table.name))
        };
        let statements: Vec<_> = chunk.iter().map(unmark).collect();
        wire.execute("marking the tables as finished", statements.join(";")).await?;
    }
    Ok(())
}

/// Drops the tables of a load that did not complete, or takes the last marks off one that did.
/// Returns whether it did. The caller holds the target's lock and has no transaction open.
pub(super) async fn settle(wire: &Wire) -> Result<bool> {
    let action = "removing unfinished tables";
    let tables = find(wire).await?;
    let mut complete = tables.first().is_some_and(|table| table.has(FURTHER));
    for table in tables.iter().filter(|table| table.has(UNTIL_COMMIT) && table.has_transactions) {
        let sql = format!("SELECT 1 FROM {} LIMIT 1", SQL.quote(&table.name));
        complete = complete || wire.value(action, sql).await?.is_some();
    }
    if complete {
        remove(wire, &tables).await?;
    } else if let Some((first, others)) = tables.split_first() {
        // The first goes last, so that a kill here leaves the others unfinished still.
        for group in others.chunks(200).chain([std::slice::from_ref(first)]) {
            let names = SQL.quote_list(group.iter().map(|table| &table.name));
            wire.execute(action, format!("DROP TABLE {names}")).await?;
        }
    }
    Ok(complete)
}
