//! The DDL of a source, from `SHOW CREATE`, cut loose from the source's database and accounts.

mod detach;
mod table;

use std::collections::HashSet;

use subset_core::{Definition, Phase, Statement, TableName};
use subset_executor::{Error, Failure, Result};

use self::detach::Origin;
use crate::{
    SQL,
    catalog::{self, Object},
    lexer,
    wire::{Record, Wire},
};

const ACTION: &str = "reading the tables' definitions";

pub(crate) async fn read(wire: &Wire, tables: &[TableName]) -> Result<Definition> {
    let objects = catalog::objects(wire).await?;
    let database = wire.value(ACTION, "SELECT DATABASE()").await?.unwrap_or_default();
    let origin = Origin::new(database, &objects);
    let wanted: HashSet<_> = tables.iter().map(|table| &*table.name).collect();
    let mut definition = Definition::new(SQL);
    let mut others = Vec::new();
    for object in &objects {
        match &*object.kind {
            "TABLE" | "TEMPORARY" => {}
            "TRIGGER" if !wanted.contains(&*object.table) => {}
            "LINKED TABLE" => definition
                .left_out
                .push(format!("{}, whose rows are kept elsewhere", object.describe())),
            "EVENT" => {
                definition.left_out.push(format!("{}, which would start to run", object.describe()))
            }
            _ => match show(wire, object, &origin).await? {
                Some(shown) => others.push(shown),
                None => definition
                    .left_out
                    .push(format!("{}, which this role may not show", object.describe())),
            },
        }
    }
    let absent =
        objects.iter().filter(|it| it.kind.ends_with("TABLE") && !wanted.contains(&*it.name));
    let absent = absent.map(|object| object.name.clone()).collect();
    add_in_order(&mut definition, others, absent);
    let mut schema = None;
    for chunk in tables.chunks(200) {
        let show = |table| format!("SHOW CREATE TABLE {}", SQL.quote_table(table));
        let answers =
            wire.execute(ACTION, chunk.iter().map(show).collect::<Vec<_>>().join(";")).await?;
        for (name, row) in chunk.iter().zip(answers.iter().flat_map(|answer| &answer.rows)) {
            let mut sql = row.text(1);
            if sql.contains(table::GARBLED) {
                if schema.is_none() {
                    schema = Some(catalog::schema(wire).await?);
                }
                if let Some(table) = schema.as_ref().and_then(|schema| schema.get(name)) {
                    sql = table::with_exact_defaults(&sql, table, &mut definition.left_out);
                }
            }
            table::add(&mut definition, name, &origin.detach(&sql), &wanted)?;
        }
    }
    let grants = wire.fetch(ACTION, "SHOW GRANTS").await?;
    let shows_triggers =
        |grant: &Record| ["ALL PRIVILEGES", "TRIGGER"].iter().any(|it| grant.text(0).contains(it));
    if !grants.iter().any(shows_triggers) {
        let note = "any triggers and routines, which a role without the TRIGGER and SHOW_ROUTINE rights cannot see";
        definition.left_out.push(note.to_owned());
    }
    definition.statements.sort_by_key(|statement| statement.phase);
    Ok(definition)
}

/// An object's statement, and the `SET`s under which it means what it meant in the source.
struct Shown {
    statement: Statement,
    settings: [(&'static str, String); 2],
    mentions: HashSet<String>,
}

async fn show(wire: &Wire, object: &Object, origin: &Origin) -> Result<Option<Shown>> {
    let sql = format!("SHOW CREATE {} {}", object.kind, SQL.quote(&object.name));
    let rows = match wire.fetch(ACTION, sql).await {
        Err(Error::Database { failure, .. }) if failure != Failure::Busy => return Ok(None),
        other => other?,
    };
    let is_relation = matches!(&*object.kind, "VIEW" | "SEQUENCE");
    let Some((row, sql)) =
        rows.first().and_then(|row| Some((row, row.optional(if is_relation { 1 } else { 2 })?)))
    else {
        return Ok(None);
    };
    let sql = origin.detach(&sql);
    let mentions = lexer::tokens(&sql).iter().filter_map(lexer::Token::name).collect();
    let phase = if object.kind == "SEQUENCE" { Phase::BeforeRows } else { Phase::AfterRows };
    let mut statement = Statement::new(phase, &object.kind, &object.name, sql);
    statement.table = (object.kind == "TRIGGER").then(|| TableName::bare(&object.table));
    // MySQL no longer knows this mode, which concerns only GRANT.
    let mode = row.named(&["sql_mode"]).unwrap_or_default();
    let mode: Vec<_> = mode.split(',').filter(|part| *part != "NO_AUTO_CREATE_USER").collect();
    // The statement is sent as utf8mb4, of which a narrower collation could not keep every literal.
    let collation = row.named(&["collation_connection"]).filter(|it| it.starts_with("utf8mb4"));
    let settings = [
        ("sql_mode", mode.join(",")),
        ("collation_connection", collation.unwrap_or_else(|| "utf8mb4_general_ci".to_owned())),
    ];
    Ok(Some(Shown { statement, settings, mentions }))
}

/// Routines, then each view after those that it reads, then triggers. A view or trigger that needs
/// an `absent` table is left out.
fn add_in_order(definition: &mut Definition, mut waiting: Vec<Shown>, mut absent: HashSet<String>) {
    let rank = |shown: &Shown| match &*shown.statement.object {
        "VIEW" => (1, shown.statement.name.clone()),
        "TRIGGER" => (2, String::new()),
        _ => (0, String::new()),
    };
    waiting.sort_by_cached_key(rank);
    let mut views: HashSet<_> = waiting
        .iter()
        .filter(|it| it.statement.object == "VIEW")
        .map(|it| it.statement.name.clone())
        .collect();
    let mut current = [None, None];
    while !waiting.is_empty() {
        let is_ready = |shown: &Shown| {
            shown.statement.object != "VIEW"
                || !shown
                    .mentions
                    .iter()
                    .any(|it| *it != shown.statement.name && views.contains(it))
        };
        // A column named like a view can fake a cycle. Then the first goes first.
        let candidates = waiting.iter().take_while(|it| it.statement.object != "TRIGGER");
        let next = candidates.into_iter().position(is_ready).unwrap_or(0);
        let Shown { statement, settings, mentions } = waiting.remove(next);
        views.remove(&statement.name);
        if matches!(&*statement.object, "VIEW" | "TRIGGER") && !mentions.is_disjoint(&absent) {
            let object = statement.object.to_lowercase();
            definition
                .left_out
                .push(format!("{object} {}, which needs a table that is left out", statement.name));
            absent.insert(statement.name);
            continue;
        }
        for (current, (name, value)) in current.iter_mut().zip(settings) {
            if statement.phase == Phase::AfterRows && current.as_ref() != Some(&value) {
                let sql = format!("SET {name} = {}", SQL.text_literal(&value));
                definition.statements.push(Statement::new(Phase::AfterRows, "SETTING", name, sql));
                *current = Some(value);
            }
        }
        definition.statements.push(statement);
    }
}
