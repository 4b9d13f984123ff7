//! A session that loads rows, all of them or none, although DDL commits.

mod adapt;
mod checks;
mod create;
mod integrity;
mod keys;
mod marks;
mod staging;
mod write;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub(crate) use marks::without_mark;
use subset_core::{Column, Dialect, Kind, Query, Reference, Rows, Schema, TableName, Triggers};
use subset_executor::{
    Error, Failure, Result,
    driver::{
        Identity, Input, Load, Loading, Order, Session, Staging, Stream, TableState, Target,
        async_trait,
    },
};

use self::create::Remaining;
use crate::{
    SQL,
    address::Address,
    catalog,
    decode::Decoder,
    session::{self, LOCK_SECONDS},
    tuples,
    wire::Wire,
};

/// Strict about what does not fit, but taking whatever a laxer source may hold: id 0, zero dates.
const SQL_MODE: &str =
    "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";
/// The server's lock names are at most 64 characters, and shared by its databases.
const LOCK_NAME: &str = "CONCAT('subset:', SHA2(DATABASE(), 224))";

pub(crate) struct MySqlTarget {
    wire: Wire,
    state: Mutex<State>,
}

/// How a load stays all-or-nothing and intact.
#[derive(Clone, Copy, Default, PartialEq)]
enum Style {
    /// Every table is created. Rows commit as they come, on several connections, and a failure
    /// drops the tables. The runner checks references in sets.
    Fresh,
    /// One transaction on tables that start empty. The runner checks references in sets.
    #[default]
    Empty,
    /// One transaction among existing rows and other writers. The server checks references, and
    /// locks the parents that it finds.
    Live,
}

#[derive(Default)]
struct State {
    claimed: bool,
    /// Whether there is anything to roll back.
    begun: bool,
    style: Style,
    /// Whether a trigger that this role cannot see has to be caught in the act.
    watches_triggers: bool,
    references: Vec<Reference>,
    /// Those that were not enforced for some write, and that the runner does not check.
    to_check: Vec<Reference>,
    /// The columns that feed from a MariaDB sequence.
    sequences: Vec<(TableName, Column)>,
    staging: Vec<TableName>,
    /// Further connections of a fresh load.
    helpers: Vec<Wire>,
    remaining: Remaining,
    /// `DROP`s for the created objects that are not tables.
    undo: Vec<String>,
    left_out: BTreeSet<String>,
}

async fn connect(address: &Arc<Address>) -> Result<Wire> {
    session::open(address, SQL_MODE, "SET foreign_key_checks = 0, unique_checks = 1, sql_notes = 1")
        .await
}

impl MySqlTarget {
    pub(crate) async fn open(address: &Arc<Address>) -> Result<Self> {
        Ok(Self { wire: connect(address).await?, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn start_transaction(&self, style: Style, watches_triggers: bool) -> Result<()> {
        let action = "starting the load";
        let mut statements = vec!["SET autocommit = 0"];
        // It locks no gaps that other writers need, but a statement-based log refuses it.
        if self
            .wire
            .value(action, "SELECT @@log_bin AND @@binlog_format = 'STATEMENT'")
            .await?
            .as_deref()
            == Some("0")
        {
            statements.push("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
        }
        if style == Style::Live {
            statements.push("SET foreign_key_checks = 1");
        }
        if watches_triggers {
            statements.push("SET optimizer_trace = 'enabled=on', optimizer_trace_max_mem_size = 0");
        }
        self.wire.execute(action, statements.join(";")).await.map(drop)
    }

    /// A sequence does not roll back, so it moves last. `SETVAL` never moves one down.
    async fn advance_sequences(&self) -> Result<()> {
        let sequences = self.state().sequences.clone();
        for (table, column) in sequences {
            let action = format!("moving the sequence of {table}");
            let sql =
                format!("SELECT MAX({}) FROM {}", SQL.quote(&column.name), SQL.quote_table(&table));
            let highest =
                self.wire.value(&action, sql).await?.and_then(|it| it.parse::<i128>().ok());
            if let Some((sequence, highest)) = column.sequence.zip(highest) {
                self.wire.execute(&action, format!("DO SETVAL({sequence}, {highest})")).await?;
            }
        }
        Ok(())
    }
}

/// Rolls back, and removes what the load created. If the connection is gone, another one does it.
async fn undo(wire: Wire, state: State) -> Result<()> {
    let action = "rolling back";
    for helper in &state.helpers {
        // This waits for a statement that is still being cut short.
        let _ = helper.execute(action, "DO 0").await;
    }
    let reset =
        format!("ROLLBACK; SET autocommit = 1, foreign_key_checks = 0, sql_mode = '{SQL_MODE}'");
    let outcome = wire.execute(action, reset).await;
    // Without the claim, any unfinished table is another run's.
    if !state.claimed {
        return Ok(());
    }
    let wire = match outcome {
        Ok(_) => wire,
        Err(_) => {
            let other = connect(&wire.address).await?;
            drop(wire);
            lock(&other).await?;
            other
        }
    };
    if !marks::settle(&wire).await? {
        for statement in state.undo.into_iter().rev() {
            wire.execute(action, statement).await?;
        }
    }
    Ok(())
}

async fn lock(wire: &Wire) -> Result<()> {
    let action = "locking the target";
    match wire
        .value(action, format!("SELECT GET_LOCK({LOCK_NAME}, {LOCK_SECONDS})"))
        .await?
        .as_deref()
    {
        Some("1") => Ok(()),
        _ => Err(Error::database(
            action,
            Failure::Busy,
            "another run is writing to it; try again once it is done",
        )),
    }
}

impl Drop for MySqlTarget {
    fn drop(&mut self) {
        let state = std::mem::take(&mut *self.state());
        // With no runtime left this is as good as a kill, which the next run cleans up after.
        if let (true, Ok(runtime)) = (state.begun, tokio::runtime::Handle::try_current()) {
            runtime.spawn(undo(self.wire.clone(), state));
        }
    }
}

#[async_trait]
impl Session for MySqlTarget {
    fn dialect(&self) -> Option<Dialect> {
        Some(SQL)
    }

    async fn identity(&self) -> Result<Identity> {
        session::identity(&self.wire).await
    }

    async fn schema(&self) -> Result<Schema> {
        catalog::schema(&self.wire).await
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        self.wire.stream(
            "querying the target".to_owned(),
            vec![query.sql],
            Decoder::new(query.columns),
        )
    }
}

#[async_trait]
impl Target for MySqlTarget {
    async fn claim(&self) -> Result<()> {
        if !self.state().claimed {
            lock(&self.wire).await?;
            marks::settle(&self.wire).await?;
            self.state().claimed = true;
        }
        Ok(())
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        let has = |wanted| load.tables.iter().any(|entry| entry.state == wanted);
        if has(TableState::Missing) {
            self.claim().await?;
        }
        checks::before_writing(&self.wire, load).await?;
        let style = match () {
            () if has(TableState::Kept) => Style::Live,
            () if has(TableState::Empty) || has(TableState::Replaced) => Style::Empty,
            () => Style::Fresh,
        };
        let (unchecked, to_check) = integrity::at_risk(&self.wire, load, style).await?;
        // MariaDB shows a table's triggers to every role that can write to it.
        let watches_triggers =
            style != Style::Fresh && load.triggers == Triggers::HoldOff && !self.wire.is_mariadb;
        let sequences = load.tables_where(|_| true).flat_map(|table| {
            let fed = table.columns.iter().filter(|column| column.sequence.is_some());
            fed.map(|column| (table.name.clone(), column.clone()))
        });
        let claimed = self.state().claimed;
        *self.state() = State {
            claimed,
            begun: true,
            style,
            watches_triggers,
            references: if style == Style::Live { unchecked.clone() } else { Vec::new() },
            to_check,
            sequences: sequences.collect(),
            ..State::default()
        };
        let remaining = self.create_missing(load, style).await?;
        self.state().remaining = remaining;
        if style != Style::Fresh {
            self.start_transaction(style, watches_triggers).await?;
        }
        for table in load.tables_where(|state| state == TableState::Replaced) {
            let sql = format!("DELETE FROM {}", SQL.quote_table(&table.name));
            self.write(&self.wire, &format!("emptying {}", table.name), sql.into()).await?;
        }
        if style == Style::Live {
            return Ok(Loading::new(Order::ParentTablesFirst));
        }
        let mut loading = Loading::new(Order::Any);
        loading.unchecked = unchecked;
        Ok(loading)
    }

    fn choose_format(
        &self,
        offered: &[String],
        source: &[Column],
        target: &[Column],
    ) -> Option<String> {
        let same = |(source, target): (&Column, &Column)| {
            source.kind == target.kind
                // MariaDB prints a display width that MySQL no longer does.
                && (source.type_name == target.type_name || matches!(source.kind, Kind::Integer { bits: 24 | 32 | 64, .. }))
                && tuples::character_set(source) == tuples::character_set(target)
                // A NULL would be taken as a request for a new key or the current time.
                && (target.nullable || !source.nullable)
        };
        let fits = source.iter().zip(target).all(same);
        offered.iter().find(|format| fits && *format == tuples::FORMAT).cloned()
    }

    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let tables: Vec<_> = inputs.iter().map(|input| input.table.clone()).collect();
        let insert_all = async {
            let mut counts = Vec::new();
            for input in inputs {
                counts.push(self.insert_table(input).await?);
            }
            Ok(counts)
        };
        self.in_any_order(&tables, |reference| &reference.child, insert_all).await
    }

    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()> {
        self.update_rows(table, key_columns, &rows).await
    }

    fn staging(&self) -> Option<&dyn Staging> {
        Some(self)
    }

    async fn commit(&self) -> Result<Vec<String>> {
        let (style, remaining) = {
            let mut state = self.state();
            (state.style, std::mem::take(&mut state.remaining))
        };
        self.check_references().await?;
        for statement in &remaining.keys {
            self.create(statement).await?;
        }
        self.advance_sequences().await?;
        if style == Style::Fresh {
            self.create_objects(&remaining.objects).await?;
            let mut marked = marks::find(&self.wire).await?;
            marked.truncate(1);
            marks::remove(&self.wire, &marked).await?;
        } else {
            self.wire.execute("committing", "COMMIT; SET autocommit = 1").await?;
        }
        self.state().begun = false;
        // The rows are in for good, so nothing from here on may be reported as a failed load.
        let finish = async {
            if style != Style::Fresh {
                self.create_objects(&remaining.objects).await?;
            }
            marks::remove(&self.wire, &marks::find(&self.wire).await?).await
        };
        let unfinished =
            finish.await.err().map(|error| format!("the steps after the commit, from: {error}"));
        let left_out = std::mem::take(&mut self.state().left_out);
        Ok(left_out.into_iter().chain(unfinished).collect())
    }

    async fn rollback(&self) -> Result<()> {
        let state = std::mem::take(&mut *self.state());
        if !state.begun {
            return Ok(());
        }
        // In a task, so that it finishes even if this call is dropped.
        let undone = tokio::spawn(undo(self.wire.clone(), state)).await;
        undone.unwrap_or_else(|ended| Err(Error::database("rolling back", Failure::Other, ended)))
    }
}
