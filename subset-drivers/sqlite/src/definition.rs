//! The DDL of a source: the statements in `sqlite_schema`, as their author wrote them.

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;
use subset_core::{Definition, Phase, Statement, TableName};

use crate::{
    SQL,
    catalog::{self, Role},
    ddl::Clause,
    error::Outcome,
};

pub(crate) fn read(connection: &Connection, tables: &[TableName]) -> Outcome<Definition> {
    let objects = catalog::objects(connection)?;
    let wanted: HashMap<_, _> =
        tables.iter().map(|table| (table.name.to_ascii_lowercase(), table)).collect();
    // The tables that stay behind, and then whatever needs one of them.
    let mut absent: HashSet<_> = objects
        .iter()
        .filter(|object| matches!(object.role, Role::Table | Role::VirtualTable))
        .map(|object| object.name.to_ascii_lowercase())
        .filter(|name| !wanted.contains_key(name))
        .collect();
    let mut definition = Definition::new(SQL);
    for object in &objects {
        let owner = object.owner.to_ascii_lowercase();
        if absent.contains(&owner) {
            continue;
        }
        let mut sql = object.sql.clone();
        if !absent.is_empty() && object.role != Role::Index {
            let mut statement = Clause::parse(&sql);
            let is_absent = |name: &str| absent.contains(&name.to_ascii_lowercase());
            if matches!(object.role, Role::Table | Role::VirtualTable) {
                for parent in statement.remove_references(is_absent) {
                    definition.left_out.push(format!("foreign key of {} to {parent}", object.name));
                    sql = statement.to_string();
                }
            } else if absent.iter().any(|name| statement.mentions(name))
                || matches!(&object.role, Role::TextIndex { content } if is_absent(content))
            {
                definition.left_out.push(format!("{object}, which needs a table that is left out"));
                if object.role != Role::Trigger {
                    absent.insert(owner);
                }
                continue;
            }
        }
        let phase = match object.role {
            Role::Table | Role::VirtualTable => Phase::BeforeRows,
            Role::Index => Phase::Indexes,
            _ => Phase::AfterRows,
        };
        let mut statement = Statement::new(phase, object.role.word(), &object.name, sql);
        statement.table = wanted.get(&owner).map(|&table| table.clone());
        definition.statements.push(statement);
        if object.role == Role::Opaque {
            definition.left_out.push(format!("the rows of {object}, which cannot be read back"));
        }
    }
    // Last, since an index's content may be a view that was created after it.
    for object in &objects {
        if matches!(object.role, Role::TextIndex { .. })
            && !absent.contains(&object.name.to_ascii_lowercase())
        {
            let rebuild =
                Statement::new(Phase::AfterRows, "REBUILD", &object.name, object.rebuild());
            definition.statements.push(rebuild);
        }
    }
    // Applications and migration tools recognise their files by these.
    for pragma in ["application_id", "user_version"] {
        let value: i64 =
            connection.query_row(&format!("PRAGMA main.{pragma}"), [], |row| row.get(0))?;
        if value != 0 {
            let sql = format!("PRAGMA {pragma} = {value}");
            definition.statements.push(Statement::new(Phase::AfterRows, "PRAGMA", pragma, sql));
        }
    }
    definition.statements.sort_by_key(|statement| statement.phase);
    Ok(definition)
}
