//! Readies tables that exist for a load: checks the role's rights, decides who checks the foreign
//! keys, holds off triggers, and empties the tables to be replaced.

use std::collections::{HashMap, HashSet};

use subset_core::{Dialect, Reference, Table, TableName, Triggers};
use subset_executor::{
    Error, Existing, Failure, Result,
    driver::{Load, Loading, Order, TableState},
};

use super::{
    hooks::{Hooks, Write},
    rebuild, sequences,
};
use crate::{
    connection::{Connection, Record},
    sql,
};

const ACTION: &str = "checking the target's tables";

/// From this many rows on, emptying by `TRUNCATE` is worth its lock against readers.
const TRUNCATE_ROWS: u64 = 50_000;

/// What a load into existing tables must heed, and undo before it commits.
#[derive(Default)]
pub struct Readied {
    /// The triggers and rules that may not fire and could not be held off.
    pub hooks: Hooks,
    /// Whether the server checks foreign keys row by row.
    pub checks_live: bool,
    pub may_use_temporary: bool,
    /// Statements that put back what was dropped, disabled or set.
    pub restore: Vec<String>,
}

/// The run's existing tables, and what the server says about them.
struct Survey<'a> {
    load: &'a Load,
    tables: Vec<&'a Table>,
    states: HashMap<&'a TableName, TableState>,
    /// For each table: row-level security, and the rights to select, insert, delete and truncate.
    rights: Vec<Record>,
    /// Constraints that are checked at the commit. Their checks would block `ALTER TABLE`.
    deferred: Vec<Record>,
    /// Whether there is a constraint that triggers enforce and that no `Reference` describes in
    /// full, such as a temporal foreign key.
    has_unlisted_checks: bool,
    replication_role: String,
}

pub async fn ready(connection: &Connection, load: &Load) -> Result<(Readied, Loading)> {
    let tables: Vec<_> = load.tables_where(|state| state != TableState::Missing).collect();
    if tables.is_empty() {
        return Ok((Readied::default(), Loading::new(Order::Any)));
    }
    let (survey, mut readied) = Survey::take(connection, load, tables).await?;
    survey.check_rights()?;
    sequences::check_rights(connection, &survey.tables).await?;

    let mut references = survey.affected_references();
    let must_fire = load.triggers == Triggers::Fire && !readied.hooks.is_empty();
    // Beside other writers, row-by-row checks are the ones that need no lock on whole tables.
    let has_kept = survey.any(TableState::Kept);
    let wants_replica =
        !must_fire && !survey.has_unlisted_checks && (!has_kept || !readied.hooks.all_owned());
    let replica = wants_replica
        && connection.attempt(ACTION, &survey.become_replica(&references)).await?.is_ok();

    if must_fire {
        readied.hooks = Hooks::default();
    }
    readied.hooks.keep_firing(replica || survey.replication_role == "replica");
    let (disable, enable) = readied.hooks.hold_off();
    let gets_rows: HashSet<_> = load
        .tables
        .iter()
        .filter(|entry| entry.expected_rows != Some(0) && entry.state != TableState::Kept)
        .map(|entry| &load.schema.tables[entry.position].name)
        .collect();
    readied.hooks.refuse(Write::Copy, |table| gets_rows.contains(table))?;
    if load.existing == Existing::Update {
        readied.hooks.refuse(Write::Update, |table| survey.is(table, TableState::Kept))?;
    }
    connection.run("holding off triggers", sql::batch(&disable)).await?;
    survey.empty_replaced(connection, &readied.hooks, &references, replica).await?;

    let settle = survey.settle_deferred(connection);
    readied.restore.push(settle.clone());
    if load.rebuild {
        let emptied =
            survey.tables.iter().filter(|table| !survey.is(&table.name, TableState::Kept));
        connection.run(ACTION, settle).await?;
        let dropped =
            rebuild::drop_for_load(connection, &emptied.copied().collect::<Vec<_>>()).await?;
        references.retain(|reference| !dropped.includes(reference));
        readied.restore.extend(dropped.restore);
    }
    readied.restore.extend(enable);
    if replica {
        readied.restore.push(format!(
            "SET LOCAL session_replication_role = {}",
            sql::text(&survey.replication_role)
        ));
    }

    let unchecked = replica || survey.replication_role == "replica";
    readied.checks_live = !unchecked && (!references.is_empty() || survey.has_unlisted_checks);
    let mut loading =
        Loading::new(if readied.checks_live { Order::ParentTablesFirst } else { Order::Any });
    if unchecked {
        loading.unchecked = references;
    }
    Ok((readied, loading))
}

impl<'a> Survey<'a> {
    async fn take(
        connection: &Connection,
        load: &'a Load,
        tables: Vec<&'a Table>,
    ) -> Result<(Self, Readied)> {
        let listed = sql::listed(tables.iter().map(|table| &table.name));
        let members = format!(
            "(SELECT position, coalesce(relid, relation)::oid FROM {listed} LEFT JOIN LATERAL pg_partition_tree(relation) ON true)
             AS members (position, member)"
        );
        let request = format!(
            "SELECT row_security_active(relation), has_any_column_privilege(relation, 'SELECT'),
                    has_any_column_privilege(relation, 'INSERT'), has_table_privilege(relation, 'DELETE'),
                    has_table_privilege(relation, 'TRUNCATE')
             FROM {listed} ORDER BY position;
             {};
             WITH members AS (SELECT member FROM {members})
             SELECT DISTINCT format('%s.%I', connamespace::regnamespace, conname), condeferred AND contype <> 't',
                    contype IN ('p', 'u', 'x') AND condeferrable
                    OR contype = 'f' AND (conparentid = 0 AND (SELECT relispartition FROM pg_class WHERE oid = confrelid)
                        OR (SELECT relam = 783 FROM pg_class WHERE oid = conindid)
                        OR ARRAY[conrelid, confrelid] && ARRAY(SELECT objid FROM pg_depend WHERE classid = 1259 AND deptype = 'e'))
             FROM pg_constraint WHERE conrelid IN (TABLE members) OR confrelid IN (TABLE members);
             SELECT has_database_privilege(current_database(), 'TEMPORARY'), current_setting('session_replication_role')",
            Hooks::query(&members)
        );
        let [rights, hooks, mut constraints, session] = connection.select(ACTION, request).await?;
        let readied = Readied {
            hooks: Hooks::new(&hooks, &tables),
            may_use_temporary: session.iter().any(|row| row.flag(0)),
            ..Readied::default()
        };
        let has_unlisted_checks = constraints.iter().any(|row| row.flag(2));
        constraints.retain(|row| row.flag(1));
        let states = load.states();
        let replication_role = session.iter().map(|row| row.text(1)).collect();
        Ok((
            Self {
                load,
                tables,
                states,
                rights,
                deferred: constraints,
                has_unlisted_checks,
                replication_role,
            },
            readied,
        ))
    }

    fn is(&self, table: &TableName, state: TableState) -> bool {
        self.states.get(table) == Some(&state)
    }

    fn any(&self, state: TableState) -> bool {
        self.states.values().any(|other| *other == state)
    }

    /// Runs the deferred checks now. A caller's transaction goes on afterwards and counts on its
    /// constraints being deferred, so there only the run's are touched, and are deferred again.
    fn settle_deferred(&self, connection: &Connection) -> String {
        let names = sql::join(self.deferred.iter().map(|row| row.text(0)), ", ");
        match connection.is_nested() {
            false => "SET CONSTRAINTS ALL IMMEDIATE".to_owned(),
            true if names.is_empty() => String::new(),
            true => format!("SET CONSTRAINTS {names} IMMEDIATE; SET CONSTRAINTS {names} DEFERRED"),
        }
    }

    fn check_rights(&self) -> Result<()> {
        for (table, rights) in self.tables.iter().zip(&self.rights) {
            let problem = if rights.flag(0) {
                "row-level security applies to this role; connect as a role with BYPASSRLS"
            } else if !rights.flag(1) || !rights.flag(2) && !self.is(&table.name, TableState::Kept)
            {
                "permission denied; grant this role SELECT, INSERT and UPDATE on it"
            } else if !rights.flag(3) && self.is(&table.name, TableState::Replaced) {
                "permission denied; to replace its rows, grant this role DELETE on it"
            } else {
                continue;
            };
            return Err(Error::database(
                format!("loading {}", table.name),
                Failure::Permission,
                problem,
            ));
        }
        Ok(())
    }

    /// The foreign keys that are there now and that the load could break.
    fn affected_references(&self) -> Vec<Reference> {
        let mut references = self.load.may_break(&self.load.schema.references);
        references.retain(|reference| !self.is(&reference.child, TableState::Missing));
        references
    }

    /// Turns off row-by-row checks. Those also lock the parent rows, so in their place this keeps
    /// other writers away from each table that they could change under the final check.
    fn become_replica(&self, references: &[Reference]) -> String {
        let exposed =
            references.iter().filter(|reference| !self.is(&reference.parent, TableState::Empty));
        let mut locked: Vec<_> =
            exposed.flat_map(|reference| [&reference.child, &reference.parent]).collect();
        locked.sort();
        locked.dedup();
        let locks = locked
            .into_iter()
            .map(|table| format!("LOCK {} IN SHARE ROW EXCLUSIVE MODE", sql::table(table)));
        sql::batch(
            ["SET LOCAL session_replication_role = replica".to_owned()].into_iter().chain(locks),
        )
    }

    async fn empty_replaced(
        &self,
        connection: &Connection,
        hooks: &Hooks,
        references: &[Reference],
        replica: bool,
    ) -> Result<()> {
        const ACTION: &str = "emptying the tables to replace";
        if !self.any(TableState::Replaced) {
            return Ok(());
        }
        let is_replaced = |table: &TableName| self.is(table, TableState::Replaced);
        let is_emptied =
            |table: &TableName| is_replaced(table) || self.is(table, TableState::Empty);
        let own_rows = |table: &&Table| Dialect::Postgres.own_rows(table);
        let replaced: Vec<_> =
            self.load.tables_where(|state| state == TableState::Replaced).collect();

        let rows: u64 = replaced.iter().filter_map(|table| table.estimated_rows).sum();
        if rows >= TRUNCATE_ROWS
            && self.rights.iter().all(|rights| rights.flag(4))
            && hooks.refuse(Write::Truncate, is_emptied).is_ok()
        {
            // The server refuses if another table refers to these, and then they are deleted from.
            let emptied = self.tables.iter().filter(|table| is_emptied(&table.name)).map(own_rows);
            if connection
                .attempt(ACTION, &format!("TRUNCATE {}", sql::join(emptied, ", ")))
                .await?
                .is_ok()
            {
                return Ok(());
            }
        }

        hooks.refuse(Write::Delete, is_replaced)?;
        let outside = references.iter().filter(|reference| {
            !replica && is_replaced(&reference.parent) && !is_emptied(&reference.child)
        });
        for reference in outside.filter(|reference| reference.on_delete.is_some()) {
            let Some(child) = self.load.schema.get(&reference.child) else { continue };
            let is_set = sql::join(
                reference.columns.iter().map(|column| format!("{} IS NOT NULL", sql::name(column))),
                " AND ",
            );
            // The locks keep a new child row from arriving between this check and the delete.
            let request = format!(
                "LOCK {} IN EXCLUSIVE MODE; SELECT count(*) FROM {} WHERE {is_set}",
                sql::table(&reference.parent),
                own_rows(&child)
            );
            let [count] = connection.select(ACTION, request).await?;
            if let Some(rows @ 1..) = count.first().map(|row| row.number(0)) {
                return Err(Error::Violation {
                    reference: reference.to_string(),
                    rows,
                    example: None,
                    missing: "replace would delete",
                    remedy: "empty that table first, or include it in the run",
                });
            }
        }
        let deletes: Vec<_> =
            replaced.iter().map(|table| format!("DELETE FROM {}", own_rows(table))).collect();
        connection.run(ACTION, sql::together(&deletes)).await.map(drop)
    }
}
