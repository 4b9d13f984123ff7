//! Pairs the source's tables with the target's, and reads them in the target's columns.

use std::collections::HashMap;

use futures::StreamExt;
use subset_core::{
    Column, Dialect, Reference, Rows, Schema, Spec, Table, TableName, Triggers,
    replication::{ReplicationPlan, TableMerge},
};

use crate::{
    Error, Result,
    driver::{Batch, Read, Source, Stream},
    pairing::{ColumnPairs, Destination, pair_tables},
};

/// The tables to merge, in the order of the plan's.
pub(super) struct Sources<'a> {
    source: &'a dyn Source,
    tables: Vec<(Table, ColumnPairs)>,
    /// The same tables, their paired columns and their references, under the target's names.
    pub renamed: Schema,
    /// The target's names for the source's tables that the spec leaves out.
    pub left_out: Vec<TableName>,
    triggers: Triggers,
}

impl<'a> Sources<'a> {
    pub async fn new(
        source: &'a dyn Source,
        schema: &Schema,
        target: &Schema,
        spec: &Spec,
        engine: Dialect,
    ) -> Result<Self> {
        if source.dialect().is_some() && spec.tables.values().any(|it| it.is_filtered()) {
            return Err(subset_core::Error::conflict(
                "the spec",
                "it has filters, and the replicator takes every row of its source",
                "copy the subset to an archive, and replicate that",
            )
            .into());
        }
        let chosen = ReplicationPlan::chosen_tables(schema, target, spec)?;
        let destinations = pair_tables(source, &chosen, target, Some(engine))?;
        let (mut tables, mut renamed, mut paired) = (Vec::new(), Schema::new(), HashMap::new());
        renamed.default_schema.clone_from(&target.default_schema);
        for (table, destination) in chosen.tables.iter().zip(destinations) {
            let theirs = match destination {
                Destination::Existing(position) => &target.tables[position],
                Destination::Missing(table) => {
                    return Err(Error::Merge {
                        table,
                        problem: "the target has no such table".to_owned(),
                        remedy: "create it, or leave it out with rows = \"none\"".to_owned(),
                    });
                }
            };
            let pairs = ColumnPairs::new(source, chosen.dialect, table, theirs, Some(engine))?;
            let columns = pairs.target.iter().cloned();
            renamed.tables.push(columns.fold(Table::new(theirs.name.clone()), Table::column));
            paired.insert(&table.name, theirs);
            tables.push((table.clone(), pairs));
        }
        let mut left_out = Vec::new();
        for table in &schema.tables {
            if !paired.contains_key(&table.name)
                && let Some(theirs) = counterpart(source, schema, table, target, engine)
                && renamed.get(&theirs.name).is_none()
            {
                paired.insert(&table.name, theirs);
                left_out.push(theirs.name.clone());
            }
        }
        let rename = |table: &TableName, columns: &[String]| {
            let table = paired.get(table)?;
            let columns = columns.iter().map(|name| Some(table.find(name).ok()?.name.clone()));
            Some((table.name.clone(), columns.collect::<Option<Vec<_>>>()?))
        };
        for reference in &chosen.references {
            let child = rename(&reference.child, &reference.columns);
            if let Some((child, parent)) =
                child.zip(rename(&reference.parent, &reference.parent_columns))
                && !left_out.contains(&child.0)
            {
                let mut paired = Reference::new(child.0, child.1, parent.0, parent.1);
                paired.when.clone_from(&reference.when);
                renamed.references.push(paired);
            }
        }
        source
            .check_readable(&chosen.tables.iter().map(|it| it.name.clone()).collect::<Vec<_>>())
            .await?;
        Ok(Self { source, tables, renamed, left_out, triggers: spec.triggers })
    }

    pub fn expected_rows(&self) -> Option<u64> {
        self.tables.iter().map(|(table, _)| table.estimated_rows).sum()
    }

    /// A table's rows, from a database in the order of their keys, which the new keys then follow.
    pub fn rows(&self, position: usize, merge: &TableMerge) -> Stream<'a, Rows> {
        let (table, mut pairs) = self.tables[position].clone();
        let fires = self.triggers == Triggers::Fire;
        let lenient = |column: &Column| {
            let mut column = column.clone();
            column.nullable |= merge.numbered.iter().any(|(name, _)| *name == column.name);
            // A trigger may fill it in, though too late for the row to be found by it.
            column.nullable |= fires && !merge.settings.key.contains(&column.name);
            column
        };
        pairs.target = pairs.target.iter().map(lenient).collect();
        let select = |dialect: Dialect| {
            let outputs: Vec<_> = pairs.source.iter().map(|it| dialect.readable(it)).collect();
            let key = table.primary_key.iter().map(|name| format!("s.{}", dialect.quote(name)));
            let order = key.reduce(|left, right| format!("{left}, {right}"));
            let order = order.map(|key| format!(" ORDER BY {key}")).unwrap_or_default();
            format!("SELECT {} FROM {} AS s{order}", outputs.join(", "), dialect.own_rows(&table))
        };
        let statements = self.source.dialect().map(select).into_iter().collect();
        let mut read = Read::new(table.name.clone(), pairs.source.clone(), statements);
        (read.destination, read.engine) = (pairs.target.clone(), pairs.engine);
        // A row that is found needs no value for a column, whatever a new one needs.
        read.omissions.any_column = merge.finds() || !merge.creates();
        // A source of files converts by itself, and its batches may lack columns.
        let is_converted = self.source.dialect().is_none();
        let convert = move |batch: Result<Batch>| {
            let rows = batch?.into_rows()?;
            if is_converted { Ok(rows) } else { pairs.convert(rows) }
        };
        self.source.read(read).map(convert).boxed()
    }
}

/// The target's table for one of the source's that takes no part in the run, and so need not have one.
fn counterpart<'t>(
    source: &dyn Source,
    schema: &Schema,
    table: &Table,
    target: &'t Schema,
    engine: Dialect,
) -> Option<&'t Table> {
    let mut namesakes = Schema::new();
    (namesakes.dialect, namesakes.default_schema) = (schema.dialect, schema.default_schema.clone());
    let alike =
        schema.tables.iter().filter(|it| it.name.name.eq_ignore_ascii_case(&table.name.name));
    namesakes.tables.extend(alike.cloned());
    let position = namesakes.tables.iter().position(|it| it.name == table.name)?;
    match pair_tables(source, &namesakes, target, Some(engine)).ok()?[position] {
        Destination::Existing(position) => Some(&target.tables[position]),
        Destination::Missing(_) => None,
    }
}
