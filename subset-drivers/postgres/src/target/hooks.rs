//! The triggers and rules of existing tables, which must not change what a load stores.
//!
//! Those that `session_replication_role` does not silence are disabled inside the transaction, if
//! the role owns their table. Any other stops the write that would fire it.

use subset_core::{Table, TableName};
use subset_executor::{Error, Result};

use crate::{connection::Record, sql};

/// A kind of write, as the bit that `pg_trigger.tgtype` has for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    /// Fires the triggers of an insert, and no rule.
    Copy = 0,
    Insert = 4,
    Delete = 8,
    Update = 16,
    Truncate = 32,
}

pub struct Hook {
    table: TableName,
    /// The table or partition that has it, quoted.
    relation: String,
    name: String,
    is_rule: bool,
    /// `O` fires unless the session is a replica's, `R` only then, and `A` always.
    enabled: String,
    events: u16,
    owned: bool,
}

#[derive(Default)]
pub struct Hooks(Vec<Hook>);

impl Hooks {
    /// `members` is a relation `members (position, member)` of the tables and their partitions.
    pub fn query(members: &str) -> String {
        format!(
            "SELECT position, member::regclass, name, is_rule, enabled, events, pg_has_role(relowner, 'USAGE')
             FROM {members} JOIN pg_class c ON c.oid = member JOIN (
                 SELECT tgrelid, tgname, false, tgenabled, tgtype::int FROM pg_trigger
                 WHERE NOT tgisinternal OR tgconstraint = 0
                 UNION ALL
                 SELECT ev_class, rulename, true, ev_enabled,
                        CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 WHEN '4' THEN 8 ELSE 0 END FROM pg_rewrite
             ) AS hooks (relation, name, is_rule, enabled, events) ON hooks.relation = member
             WHERE enabled <> 'D' ORDER BY position, member, name"
        )
    }

    pub fn new(rows: &[Record], tables: &[&Table]) -> Self {
        let hook = |row: &Record| {
            Some(Hook {
                table: tables.get(row.number::<usize>(0).wrapping_sub(1))?.name.clone(),
                relation: row.text(1).to_owned(),
                name: row.text(2).to_owned(),
                is_rule: row.flag(3),
                enabled: row.text(4).to_owned(),
                events: row.number(5),
                owned: row.flag(6),
            })
        };
        Self(rows.iter().filter_map(hook).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all_owned(&self) -> bool {
        self.0.iter().all(|hook| hook.owned)
    }

    pub fn has_rule(&self, table: &TableName) -> bool {
        self.0.iter().any(|hook| hook.is_rule && hook.table == *table)
    }

    /// Keeps those that fire in a replica's session, or in an ordinary one.
    pub fn keep_firing(&mut self, replica: bool) {
        self.0.retain(|hook| hook.enabled != if replica { "O" } else { "R" });
    }

    /// Takes out those that the role can disable, as the statements to do so and to undo it.
    pub fn hold_off(&mut self) -> (Vec<String>, Vec<String>) {
        let switches = self.0.extract_if(.., |hook| hook.owned).map(|hook| {
            let object = format!(
                "{} {}",
                if hook.is_rule { "RULE" } else { "TRIGGER" },
                sql::name(&hook.name)
            );
            let when = match &*hook.enabled {
                "A" => "ALWAYS",
                "R" => "REPLICA",
                _ => "",
            };
            let alter = format!("ALTER TABLE ONLY {}", hook.relation);
            (format!("{alter} DISABLE {object}"), format!("{alter} ENABLE {when} {object}"))
        });
        switches.unzip()
    }

    /// Fails if `write` would fire any on a table that `is_written` accepts.
    pub fn refuse(&self, write: Write, is_written: impl Fn(&TableName) -> bool) -> Result<()> {
        let fires = |hook: &&Hook| match write {
            Write::Copy => !hook.is_rule && hook.events & Write::Insert as u16 != 0,
            _ => hook.events & write as u16 != 0,
        };
        let fired = self.0.iter().filter(fires).filter(|hook| is_written(&hook.table));
        let mut triggers: Vec<_> =
            fired.map(|hook| format!("{} on {}", hook.name, hook.table)).collect();
        triggers.sort();
        triggers.dedup();
        if triggers.is_empty() { Ok(()) } else { Err(Error::Triggers { triggers }) }
    }
}
