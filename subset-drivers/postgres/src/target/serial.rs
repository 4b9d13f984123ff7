//! A load that is one transaction on one connection.

use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
};

use subset_core::{Phase, Rows, Table, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Input, InsertSelect, Load, Loading, TableState},
};

use super::{
    create::Creator,
    cycle,
    existing::{self, Readied},
    hooks::Write,
    sequences,
    staging::Scratch,
    values, views,
};
use crate::{
    connection::{Connection, lock},
    sql,
    wire::write::{self, Destination, Statements},
};

pub struct SerialLoad {
    creator: Creator,
    readied: Readied,
    tables: HashMap<TableName, (Table, TableState)>,
    /// The existing tables that refer to themselves.
    recursive: HashSet<TableName>,
    /// The tables that may have new keys.
    written: Mutex<HashSet<TableName>>,
    pub scratch: Scratch,
}

impl SerialLoad {
    pub async fn begin(connection: &Connection, load: &Load) -> Result<(Self, Loading)> {
        let creator = Creator::new(load)?;
        let (readied, loading) = existing::ready(connection, load).await?;
        creator.run(connection, &creator.phases(|phase| phase == Phase::BeforeRows)).await?;
        let tables =
            load.tables.iter().map(|entry| (&load.schema.tables[entry.position], entry.state));
        let recursive =
            load.schema.references.iter().filter(|reference| reference.child == reference.parent);
        let serial = Self {
            creator,
            readied,
            tables: tables
                .map(|(table, state)| (table.name.clone(), (table.clone(), state)))
                .collect(),
            recursive: recursive.map(|reference| reference.child.clone()).collect(),
            written: Mutex::default(),
            scratch: Scratch::default(),
        };
        Ok((serial, loading))
    }

    /// Whether the rows of a cycle have to be written into a statement, and so must come as text.
    pub fn inlines_cycles(&self) -> bool {
        self.readied.checks_live && !self.readied.may_use_temporary
    }

    /// Whether the table's foreign keys are checked as its rows arrive.
    fn is_checked(&self, table: &TableName) -> bool {
        self.readied.checks_live
            && self.tables.get(table).is_some_and(|(_, state)| *state != TableState::Missing)
    }

    pub async fn insert(
        &self,
        connection: &Connection,
        inputs: Vec<Input<'_>>,
    ) -> Result<Vec<u64>> {
        let in_cycle = inputs.iter().filter(|input| self.is_checked(&input.table)).count() > 1;
        let (mut counts, mut waiting) = (Vec::new(), Vec::new());
        for mut input in inputs {
            if !write::has_rows(&mut input).await? {
                counts.push(0);
                continue;
            }
            let table = input.table.clone();
            self.readied.hooks.refuse(Write::Copy, |other| *other == table)?;
            lock(&self.written).insert(table.clone());
            let is_recursive = self.is_checked(&table) && self.recursive.contains(&table);
            // Decoded rows may change their columns midway, which would take a second COPY.
            if self.is_checked(&table) && in_cycle || is_recursive && input.format.is_none() {
                let scratch = self.readied.may_use_temporary.then_some(&self.scratch);
                let (count, inserts) = cycle::gather(connection, scratch, input).await?;
                counts.push(count);
                waiting.extend(inserts);
            } else {
                let statements = if is_recursive { Statements::One } else { Statements::Several };
                counts.push(
                    write::copy(connection, &Destination::new(&table), input, statements).await?,
                );
            }
        }
        self.insert_selected(connection, &waiting).await?;
        Ok(counts)
    }

    pub async fn insert_selected(
        &self,
        connection: &Connection,
        inserts: &[InsertSelect],
    ) -> Result<Vec<u64>> {
        let statement = |InsertSelect { table, columns, select }: &InsertSelect| {
            lock(&self.written).insert(table.clone());
            let columns = if columns.is_empty() {
                String::new()
            } else {
                format!("({})", sql::column_list(columns))
            };
            (
                table.clone(),
                format!(
                    "INSERT INTO {} {columns} OVERRIDING SYSTEM VALUE {select}",
                    sql::table(table)
                ),
            )
        };
        self.write_together(connection, Write::Insert, inserts.iter().map(statement).collect())
            .await
    }

    /// Runs writes whose rows may refer to one another, and returns the count for each.
    pub async fn write_together(
        &self,
        connection: &Connection,
        write: Write,
        writes: Vec<(TableName, String)>,
    ) -> Result<Vec<u64>> {
        let (mut tables, statements): (Vec<_>, Vec<_>) = writes.into_iter().unzip();
        self.readied.hooks.refuse(write, |table| tables.contains(table))?;
        tables.dedup();
        let verb = if write == Write::Delete { "deleting from" } else { "loading" };
        let action = format!("{verb} {}", sql::join(tables.iter().map(ToString::to_string), ", "));
        if statements.len() > 1 && self.readied.checks_live {
            let [counts] = connection.select(&action, sql::together(&statements)).await?;
            return Ok(counts.iter().map(|row| row.number(0)).collect());
        }
        let answers = connection.run(&action, sql::batch(statements)).await?;
        Ok(answers.iter().map(|answer| answer.count).collect())
    }

    pub async fn update(
        &self,
        connection: &Connection,
        table: &TableName,
        key_columns: usize,
        rows: &Rows,
    ) -> Result<()> {
        let action = format!("updating {table}");
        let Some((own, _)) = self.tables.get(table) else {
            return Err(Error::database(
                action,
                Failure::Statement,
                "it is not a table of this load",
            ));
        };
        let statement = values::update(own, key_columns, rows)?;
        if !statement.is_empty() {
            self.readied.hooks.refuse(Write::Update, |other| other == table)?;
            lock(&self.written).insert(table.clone());
        }
        connection.run(&action, statement).await.map(drop)
    }

    /// Runs an `INSERT`, `UPDATE` or `DELETE` of the runner's. The first table that it names is the
    /// one that it writes.
    pub async fn execute(&self, connection: &Connection, statement: String) -> Result<u64> {
        let names = self.tables.keys().map(|table| (sql::table(table), Some(table)));
        let names = names.chain([(sql::name("pg_temp"), None)]);
        let first = names.filter_map(|(name, table)| Some((statement.find(&name)?, table))).min();
        let Some(table) = first.and_then(|(_, table)| table) else {
            let answers = connection.run("merging rows", statement).await?;
            return Ok(answers.last().map_or(0, |answer| answer.count));
        };
        let write = match statement.trim_start().get(..6).map(str::to_ascii_uppercase).as_deref() {
            Some("INSERT") => Write::Insert,
            Some("DELETE") => Write::Delete,
            _ => Write::Update,
        };
        let answers = connection.run(&format!("merging rows into {table}"), statement).await?;
        let count = answers.last().map_or(0, |answer| answer.count);
        // A statement that matches no row does no harm, and after an error the caller rolls back.
        if count > 0 || self.readied.hooks.has_rule(table) {
            self.readied.hooks.refuse(write, |other| other == table)?;
            lock(&self.written).insert(table.clone());
        }
        Ok(count)
    }

    pub async fn commit(&self, connection: &Connection) -> Result<Vec<String>> {
        let keys = self.creator.phases(|phase| matches!(phase, Phase::Indexes | Phase::References));
        let keys = keys.iter().map(|statement| &statement.sql);
        let finishing =
            sql::batch(self.readied.restore.iter().chain(keys).chain(&self.scratch.discard()));
        connection.run("building indexes and checking constraints", finishing).await?;
        let written = lock(&self.written).clone();
        let written: Vec<_> =
            written.iter().filter_map(|name| Some(&self.tables.get(name)?.0)).collect();
        let moves = sequences::moves(connection, &written).await?;
        let changed = self.tables.values().filter(|(table, state)| {
            *state == TableState::Replaced
                || *state != TableState::Missing && lock(&self.written).contains(&table.name)
        });
        let stale =
            views::stale(connection, changed.map(|(table, _)| &table.name).collect()).await?;
        self.creator
            .run(connection, &self.creator.phases(|phase| phase == Phase::AfterRows))
            .await?;
        connection.commit("committing", &moves).await?;
        Ok([self.creator.left_out(), stale].concat())
    }
}
