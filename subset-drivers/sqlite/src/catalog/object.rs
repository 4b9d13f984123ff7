//! The entries of `sqlite_schema`, and what each means for a copy.

use std::{collections::HashMap, fmt};

use rusqlite::Connection;

use super::collect;
use crate::ddl::Clause;

pub(crate) struct Object {
    pub(crate) role: Role,
    pub(crate) name: String,
    /// The table or view that an index or trigger is on, as its DDL spells it.
    pub(crate) owner: String,
    pub(crate) sql: String,
    pub(crate) without_rowid: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    Table,
    /// A full-text or R*Tree table that stores rows of its own.
    VirtualTable,
    /// A full-text index over the rows of another table or a view.
    TextIndex {
        content: String,
    },
    /// A virtual table that only shows what other tables hold.
    VirtualView,
    /// A virtual table whose rows cannot be read back: a contentless index, or an unknown module.
    Opaque,
    Index,
    View,
    Trigger,
}

/// In the order of their creation. Shadow tables are left out: their module fills them, and they
/// describe rows that a subset lacks.
pub(crate) fn objects(connection: &Connection) -> rusqlite::Result<Vec<Object>> {
    let sql = "SELECT name, type, wr FROM pragma_table_list WHERE schema = 'main'";
    let tables = collect(connection, sql, [], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
    let tables: HashMap<String, (String, bool)> = tables.into_iter().collect();
    let sql = "SELECT type, name, tbl_name, sql FROM main.sqlite_schema
               WHERE sql IS NOT NULL AND lower(substr(name, 1, 7)) <> 'sqlite_' ORDER BY rowid";
    let objects = collect(connection, sql, [], |row| {
        let (kind, name, owner, sql): (String, String, String, String) = row.try_into()?;
        let table = tables.get(&name);
        let role = match (&*kind, table.map(|(kind, _)| &**kind)) {
            ("index", _) => Role::Index,
            ("view", _) => Role::View,
            ("trigger", _) => Role::Trigger,
            (_, Some("shadow")) => return Ok(None),
            (_, Some("virtual")) => virtual_role(&Clause::parse(&sql)),
            _ => Role::Table,
        };
        let without_rowid = table.is_some_and(|(_, without_rowid)| *without_rowid);
        Ok(Some(Object { role, name, owner, sql, without_rowid }))
    })?;
    Ok(objects.into_iter().flatten().collect())
}

fn virtual_role(statement: &Clause) -> Role {
    let module = statement.name_after("USING").unwrap_or_default().to_ascii_lowercase();
    match (&*module, statement.option("content")) {
        ("fts4" | "fts5", Some(content)) if content.is_empty() => Role::Opaque,
        ("fts4" | "fts5", Some(content)) => Role::TextIndex { content },
        ("fts3" | "fts4" | "fts5" | "rtree" | "rtree_i32", _) => Role::VirtualTable,
        ("fts4aux" | "fts5vocab" | "fts3tokenize" | "dbstat", _) => Role::VirtualView,
        _ => Role::Opaque,
    }
}

impl Role {
    /// The word for it in DDL.
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::Table | Self::VirtualTable => "TABLE",
            Self::TextIndex { .. } | Self::VirtualView | Self::Opaque => "VIRTUAL TABLE",
            Self::Index => "INDEX",
            Self::View => "VIEW",
            Self::Trigger => "TRIGGER",
        }
    }
}

impl Object {
    /// The statement that makes a [`Role::TextIndex`] agree with its content.
    pub(crate) fn rebuild(&self) -> String {
        format!("INSERT INTO {0} ({0}) VALUES ('rebuild')", crate::SQL.quote(&self.name))
    }
}

/// `view sales_by_store`.
impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.role.word().to_lowercase(), self.name)
    }
}
