//! A script as a target: tables, then rows with parents first, then foreign keys and triggers.

use std::{collections::HashMap, io, sync::OnceLock};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{
    Dialect, Enforcement, Phase, Query, Reference, Rows, Schema, Statement, Table, TableName,
};
use subset_executor::{
    Error, Existing, Result,
    driver::{Identity, Input, Load, Loading, Order, Session, Stream, Target},
};
use tokio::sync::Mutex;

use crate::{
    Script,
    file::Draft,
    statements::{self, Cycle, terminated},
};

pub(crate) struct ScriptTarget {
    script: Script,
    tables: OnceLock<HashMap<TableName, Described>>,
    output: Mutex<Option<Output>>,
}

struct Described {
    table: Table,
    /// Its foreign keys.
    references: Vec<Reference>,
}

struct Output {
    draft: Draft,
    /// The DDL that is still to be written.
    pending: Vec<Statement>,
    last_lines: String,
}

fn out_of_order() -> Error {
    Error::unsupported("a SQL script is written whole, from decoded rows", "use copy to write one")
}

impl ScriptTarget {
    pub(crate) fn new(script: Script) -> Self {
        Self { script, tables: OnceLock::new(), output: Mutex::new(None) }
    }

    fn described(&self, table: &TableName) -> Result<&Described> {
        self.tables.get().and_then(|tables| tables.get(table)).ok_or_else(out_of_order)
    }

    fn fault(&self, error: io::Error) -> Error {
        Error::File { place: self.script.path.display().to_string(), problem: error.to_string() }
    }

    async fn write(&self, text: &str) -> Result<()> {
        let mut output = self.output.lock().await;
        output
            .as_mut()
            .ok_or_else(out_of_order)?
            .draft
            .write(text)
            .await
            .map_err(|error| self.fault(error))
    }

    /// Writes the pending DDL that is `due`.
    async fn write_definition(&self, due: impl Fn(&Statement) -> bool) -> Result<()> {
        let text: String = (self.output.lock().await.as_mut().ok_or_else(out_of_order)?.pending)
            .extract_if(.., |statement| due(statement))
            .map(|statement| terminated(self.script.dialect, &statement.sql))
            .collect();
        self.write(&text).await
    }
}

/// Whether any of the rows refers to a row of its own table.
fn refers_to_own_table(rows: &Rows, references: &[Reference]) -> bool {
    references.iter().filter(|reference| reference.child == reference.parent).any(|reference| {
        let position =
            |name: &String| rows.columns().iter().position(|column| column.name == *name);
        let positions: Option<Vec<_>> = reference.columns.iter().map(position).collect();
        positions.is_some_and(|positions| {
            (0..rows.len())
                .any(|row| positions.iter().all(|&column| !rows.get(row, column).is_null()))
        })
    })
}

#[async_trait]
impl Session for ScriptTarget {
    fn dialect(&self) -> Option<Dialect> {
        None
    }

    async fn identity(&self) -> Result<Identity> {
        Ok(Identity::new(format!("sql:{}", self.script.path.display())))
    }

    async fn schema(&self) -> Result<Schema> {
        let mut schema = Schema::new();
        schema.dialect = Some(self.script.dialect);
        schema.default_schema = match self.script.dialect {
            Dialect::Postgres => Some("public".to_owned()),
            Dialect::SqlServer => Some("dbo".to_owned()),
            _ => None,
        };
        Ok(schema)
    }

    fn query(&self, _: Query) -> Stream<'_, Rows> {
        stream::iter([Err(crate::cannot_be_read())]).boxed()
    }
}

#[async_trait]
impl Target for ScriptTarget {
    fn engine(&self) -> Option<Dialect> {
        Some(self.script.dialect)
    }

    /// Each run writes a file of its own and renames it, so two cannot mix.
    async fn claim(&self) -> Result<()> {
        Ok(())
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        let dialect = self.script.dialect;
        let describe = |table: &Table| {
            (table.name.clone(), Described { table: table.clone(), references: Vec::new() })
        };
        let mut tables: HashMap<_, _> = load.schema.tables.iter().map(describe).collect();
        for reference in &load.schema.references {
            if reference.enforcement != Enforcement::Undeclared
                && let Some(described) = tables.get_mut(&reference.child)
            {
                described.references.push(reference.clone());
            }
        }
        self.tables.set(tables).or(Err(out_of_order()))?;

        let columns = load
            .schema
            .tables
            .iter()
            .flat_map(|table| table.columns.iter().map(move |column| (table, column)));
        let moves = columns
            .filter(|(_, column)| {
                dialect == Dialect::Postgres
                    && column.generation.is_counter()
                    && column.kind.is_exact_number()
            })
            .map(|(table, column)| statements::move_sequence(table, column));
        let last_lines = moves.chain([statements::closing(dialect)]).collect();
        let definition = load.definition.as_ref().filter(|_| self.script.creates_tables);
        let pending =
            definition.map(|definition| definition.statements.clone()).unwrap_or_default();
        let draft =
            Draft::create(self.script.path.clone(), load.existing == Existing::Replace).await;
        let draft = draft.map_err(|error| self.fault(error))?;
        *self.output.lock().await = Some(Output { draft, pending, last_lines });
        self.write(&statements::opening(dialect)).await?;
        // SQLite's foreign keys exist from the start, and need their parents' unique indexes.
        let early = if dialect == Dialect::Sqlite { Phase::Indexes } else { Phase::BeforeRows };
        self.write_definition(|statement| statement.phase <= early).await?;

        // PostgreSQL and SQLite take a table's rows in any order with its foreign keys on.
        let any_order_within = matches!(dialect, Dialect::Postgres | Dialect::Sqlite);
        let mut loading = Loading::new(if any_order_within {
            Order::ParentTablesFirst
        } else {
            Order::ParentsFirst
        });
        loading.sorted = true;
        Ok(loading)
    }

    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let dialect = self.script.dialect;
        let described: Vec<_> =
            inputs.iter().map(|input| self.described(&input.table)).collect::<Result<_>>()?;
        // A script that creates the tables adds the foreign keys last, where the engine allows.
        let has_foreign_keys = !self.script.creates_tables || dialect == Dialect::Sqlite;
        let mut cycle =
            Cycle::new(dialect, described.iter().map(|described| &described.table).collect());
        let mut in_cycle = has_foreign_keys && inputs.len() > 1;
        let mut counts = Vec::new();
        for (mut input, Described { table, references }) in inputs.into_iter().zip(&described) {
            let mut count = 0;
            while let Some(batch) = input.batches.try_next().await? {
                count += batch.row_count();
                let rows = batch.into_rows()?;
                in_cycle = in_cycle || (has_foreign_keys && refers_to_own_table(&rows, references));
                for insert in statements::inserts(dialect, table, &rows) {
                    self.write(&if in_cycle {
                        cycle.add(&insert)
                    } else {
                        terminated(dialect, &insert)
                    })
                    .await?;
                }
            }
            counts.push(count);
        }
        self.write(&cycle.end(described.iter().flat_map(|it| &it.references))).await?;
        // The updates that may follow need the keys.
        let is_loaded =
            |table: &TableName| described.iter().any(|described| described.table.name == *table);
        self.write_definition(|statement| {
            statement.phase == Phase::Indexes && statement.table.as_ref().is_some_and(is_loaded)
        })
        .await?;
        Ok(counts)
    }

    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()> {
        self.write(&statements::updates(
            self.script.dialect,
            &self.described(table)?.table,
            key_columns,
            &rows,
        ))
        .await
    }

    async fn commit(&self) -> Result<Vec<String>> {
        self.write_definition(|_| true).await?;
        let Output { mut draft, last_lines, .. } =
            self.output.lock().await.take().ok_or_else(out_of_order)?;
        draft.write(&last_lines).await.map_err(|error| self.fault(error))?;
        draft.publish().await.map_err(|error| self.fault(error))?;
        Ok(Vec::new())
    }

    async fn rollback(&self) -> Result<()> {
        *self.output.lock().await = None;
        Ok(())
    }
}
