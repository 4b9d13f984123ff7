//! The target's side of a copy, worked out before any write: where each table goes, what must be
//! created, and whether the target can take it.

use std::collections::{HashMap, HashSet};

use subset_core::{
    Choice, Definition, Enforcement, Plan, Query, Schema, Table, TableName, Triggers,
    convert::translate,
};

use super::choice::Chosen;
use crate::{
    CopyOptions, Error, Existing, Result,
    driver::{Load, LoadTable, Source, TableState, Target},
    pairing::{ColumnPairs, Destination, is_untyped, pair_tables},
    queries::sums,
};

pub(super) struct Layout {
    pub load: Load,
    /// One for each of the load's tables, in the same order.
    pub routes: Vec<Route>,
}

/// The way of one table's rows.
pub(super) struct Route {
    /// Its position in the plan's schema.
    pub table: usize,
    /// Its position in the load's schema.
    pub position: usize,
    pub state: TableState,
    pub columns: ColumnPairs,
}

impl Layout {
    pub async fn new(
        source: &dyn Source,
        target: &dyn Target,
        plan: &Plan,
        mut to: Schema,
        options: &CopyOptions,
    ) -> Result<Self> {
        // A file with no types and no rows to give has nothing to create a table from either.
        let (own, mut from) = (plan.schema(), plan.run_schema());
        let (idle, tables): (Vec<_>, Vec<_>) = plan.tables().partition(|&table| {
            plan.is_schema_only(table) && is_untyped(source, own, &own.tables[table])
        });
        let is_idle = |name: &TableName| idle.iter().any(|&table| own.tables[table].name == *name);
        from.tables.retain(|table| !is_idle(&table.name));
        from.references.retain(|it| !is_idle(&it.child) && !is_idle(&it.parent));
        let destinations = pair_tables(source, &from, &to, target.engine())?;
        // An existing table that is only to be created is none of the run's business.
        let mut placed: Vec<_> = tables.into_iter().zip(&destinations).collect();
        placed.retain(|(table, destination)| {
            !plan.is_schema_only(*table) || matches!(destination, Destination::Missing(_))
        });

        let existing: Vec<_> = (placed.iter())
            .filter_map(|(_, destination)| {
                if let Destination::Existing(position) = destination {
                    Some(&to.tables[*position])
                } else {
                    None
                }
            })
            .collect();
        let occupied = target.tables_with_rows(&existing).await?;
        let occupied_state = match options.existing {
            Existing::Fail if !occupied.is_empty() => {
                return Err(Error::NotEmpty { tables: occupied });
            }
            Existing::Replace => TableState::Replaced,
            Existing::Fail | Existing::Skip | Existing::Update => TableState::Kept,
        };
        let occupied: HashSet<_> = occupied.into_iter().collect();

        let mut created = to.tables.len()..;
        let definition = add_missing(source, target, &from, &destinations, &mut to).await?;
        let mut routes = Vec::new();
        for (table, destination) in placed {
            let (position, state) = match *destination {
                Destination::Existing(position) if occupied.contains(&to.tables[position].name) => {
                    (position, occupied_state)
                }
                Destination::Existing(position) => (position, TableState::Empty),
                Destination::Missing(_) => {
                    (created.next().unwrap_or_default(), TableState::Missing)
                }
            };
            let (own, theirs) = (&plan.schema().tables[table], &to.tables[position]);
            let gets_rows = plan.choice(table) != Choice::Empty && !own.columns.is_empty();
            let columnless = Table::new(own.name.clone());
            let mut columns = ColumnPairs::new(
                source,
                from.dialect,
                if gets_rows || state == TableState::Missing { own } else { &columnless },
                theirs,
                target.engine(),
            )?;
            // Only the server knows which columns a trigger fills in.
            let fires = plan.spec().triggers == Triggers::Fire && state != TableState::Missing;
            if source.dialect().is_none() {
                columns.omissions.any_column = fires || state == TableState::Kept;
                columns.omissions.counters = counters(target, theirs, state).await?;
            } else if gets_rows && !fires {
                columns.check_complete(theirs)?;
            }
            let has_key = theirs
                .key()
                .is_some_and(|key| key.iter().all(|name| columns.position(name).is_some()));
            if gets_rows && state == TableState::Kept && !has_key {
                let problem = format!(
                    "{} has rows, and no primary key in common with the source to match them by",
                    theirs.name
                );
                return Err(Error::unsupported(
                    problem,
                    "give the target's table one (the spec's `primary_key` is not enough), use --existing replace, or give it rows = \"none\"",
                ));
            }
            routes.push(Route { table, position, state, columns });
        }
        let tables = routes
            .iter()
            .map(|route| LoadTable {
                position: route.position,
                state: route.state,
                expected_rows: None,
            })
            .collect();
        let load = Load {
            schema: to,
            tables,
            definition,
            existing: options.existing,
            triggers: plan.spec().triggers,
            rebuild: options.rebuild,
        };
        refuse_to_orphan_others(target, &load).await?;
        Ok(Self { load, routes })
    }

    pub fn expect_rows(&mut self, chosen: &Chosen<'_>) {
        for (table, route) in self.load.tables.iter_mut().zip(&self.routes) {
            table.expected_rows = chosen.expected_rows(route.table);
        }
    }

    pub fn table(&self, route: &Route) -> &Table {
        &self.load.schema.tables[route.position]
    }
}

/// A table's counter columns, each with the highest number among the rows that stay, or 0.
async fn counters(
    target: &dyn Target,
    table: &Table,
    state: TableState,
) -> Result<Vec<(String, i64)>> {
    let mut counters = Vec::new();
    for column in table.columns.iter().filter(|column| column.generation.is_counter()) {
        let mut highest = 0;
        if let Some(dialect) = target.dialect().filter(|_| state == TableState::Kept) {
            let (name, rows) = (dialect.quote(&column.name), dialect.own_rows(table));
            let sql = format!("SELECT COALESCE(MAX({name}), 0) FROM {rows} WHERE {name} > 0");
            highest = sums(target, Query::integers(sql, 1)).await?[0];
        }
        counters.push((column.name.clone(), i64::try_from(highest).unwrap_or(i64::MAX)));
    }
    Ok(counters)
}

/// Appends the missing tables to `to` as they will be, and returns the DDL that makes them.
async fn add_missing(
    source: &dyn Source,
    target: &dyn Target,
    from: &Schema,
    destinations: &[Destination],
    to: &mut Schema,
) -> Result<Option<Definition>> {
    let is_missing = |destination: &Destination| matches!(destination, Destination::Missing(_));
    if !destinations.iter().any(is_missing) {
        return Ok(None);
    }
    let names: Vec<_> = from.tables.iter().map(|table| table.name.clone()).collect();
    let engine = target.engine();
    let own = if engine.is_none() || engine == from.dialect {
        source.definition(&names).await?
    } else {
        None
    };

    let new_name = |destination: &Destination| match destination {
        Destination::Existing(position) => to.tables[*position].name.clone(),
        Destination::Missing(name) => name.clone(),
    };
    let renamed: HashMap<TableName, TableName> =
        names.into_iter().zip(destinations.iter().map(new_name)).collect();
    let mut schema = from.clone();
    schema.tables.iter_mut().for_each(|table| table.name = renamed[&table.name].clone());
    for reference in &mut schema.references {
        (reference.child, reference.parent) =
            (renamed[&reference.child].clone(), renamed[&reference.parent].clone());
    }
    let definition = match (engine, own) {
        (Some(engine), None) => {
            let translation = translate(&schema, engine);
            schema = translation.schema;
            Some(translation.definition)
        }
        (Some(_), own) => own,
        (None, own) => {
            (to.dialect, to.default_schema, to.other_objects) =
                (schema.dialect, schema.default_schema, schema.other_objects);
            own
        }
    };

    let missing = schema
        .tables
        .into_iter()
        .zip(destinations)
        .filter(|(_, destination)| is_missing(destination));
    let missing: Vec<_> = missing.map(|(table, _)| table).collect();
    let created: HashSet<_> = missing.iter().map(|table| &table.name).collect();
    let is_made = |reference: &subset_core::Reference| {
        created.contains(&reference.child)
            && (engine.is_none() || reference.enforcement != Enforcement::Undeclared)
    };
    to.references.extend(schema.references.into_iter().filter(is_made));
    to.tables.extend(missing);
    Ok(definition)
}

/// Emptying a table must neither cascade into a table outside the run nor leave it dangling.
async fn refuse_to_orphan_others(target: &dyn Target, load: &Load) -> Result<()> {
    let Some(dialect) = target.dialect() else { return Ok(()) };
    let replaced: HashSet<_> =
        load.tables_where(|state| state == TableState::Replaced).map(|table| &table.name).collect();
    let in_run: HashSet<_> = load.tables_where(|_| true).map(|table| &table.name).collect();
    for reference in &load.schema.references {
        if replaced.contains(&reference.parent) && !in_run.contains(&reference.child) {
            let rows = sums(target, dialect.count_referring(&load.schema, reference)?).await?[0];
            if rows > 0 {
                return Err(Error::Violation {
                    reference: reference.to_string(),
                    rows,
                    example: None,
                    missing: "--existing replace would delete, and their table is not one of the run's",
                    remedy: "empty that table first, or use --existing update",
                });
            }
        }
    }
    Ok(())
}
