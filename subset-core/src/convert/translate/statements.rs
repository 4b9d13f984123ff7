//! The DDL for a translated schema.

use std::collections::{BTreeSet, HashMap};

use super::{Work, kinds::MYSQL_EXACT, names::Names, same_columns};
use crate::{
    Column, Dialect, Enforcement, Index, Kind, Phase, Reference, Statement, Table, TableName,
};

/// The characters that a MySQL index holds in all.
const MYSQL_INDEX_CHARACTERS: u32 = 700;

impl Work {
    pub(super) fn write_statements(&mut self) {
        let to = self.to;
        let mut names = Names::new(&self.schema);
        let mut statements = self.create_schemas();

        let is_declared = |reference: &Reference| reference.enforcement != Enforcement::Undeclared;
        for reference in
            self.schema.references.iter_mut().filter(|reference| is_declared(reference))
        {
            let given = reference.name.as_deref().unwrap_or_default();
            reference.name = Some(names.take(&reference.child, given, &reference.columns, "fkey"));
        }
        let mut outgoing: HashMap<&TableName, Vec<&Reference>> = HashMap::new();
        let mut referenced: HashMap<&TableName, Vec<&[String]>> = HashMap::new();
        for reference in self.schema.references.iter().filter(|reference| is_declared(reference)) {
            outgoing.entry(&reference.child).or_default().push(reference);
            referenced.entry(&reference.parent).or_default().push(&reference.parent_columns);
        }

        for table in &mut self.schema.tables {
            let references = outgoing.remove(&table.name).unwrap_or_default();
            let mut wanted_keys = referenced.remove(&table.name).unwrap_or_default();
            let mut own = create_table(table, &references, to);
            let mut indexes = std::mem::take(&mut table.indexes);
            // MySQL and SQL Server need a key whose columns are in the foreign key's order.
            for key in
                wanted_keys.iter().filter(|_| matches!(to, Dialect::MySql | Dialect::SqlServer))
            {
                if *key != table.primary_key
                    && !indexes.iter().any(|index| index.unique && index.columns == *key)
                {
                    indexes.push(Index::new("", *key).unique());
                }
            }
            wanted_keys.retain(|key| *key != table.primary_key);
            for mut index in indexes {
                let given = std::mem::take(&mut index.name);
                index.name = names.take(
                    &table.name,
                    &given,
                    &index.columns,
                    if index.unique { "key" } else { "idx" },
                );
                let is_wanted =
                    index.unique && wanted_keys.iter().any(|key| same_columns(key, &index.columns));
                match create_index(table, &mut index, is_wanted, to) {
                    Some(statement) => {
                        own.push(statement);
                        table.indexes.push(index);
                    }
                    None => self.definition.left_out.push(format!(
                        "index {given} on {}: {to} cannot index its columns",
                        table.name
                    )),
                }
            }
            statements.extend(own.into_iter().map(|statement| statement.of(table.name.clone())));
        }
        statements.sort_by_key(|statement| statement.phase);
        self.definition.statements = statements;
    }

    fn create_schemas(&self) -> Vec<Statement> {
        let to = self.to;
        let schemas: BTreeSet<_> =
            self.schema.tables.iter().filter_map(|table| table.name.schema.as_deref()).collect();
        let create = |schema: &str| {
            let sql = match to {
                Dialect::Postgres if schema != "public" => {
                    format!("CREATE SCHEMA IF NOT EXISTS {}", to.quote(schema))
                }
                Dialect::SqlServer if schema != "dbo" => format!(
                    "IF SCHEMA_ID({}) IS NULL EXEC({})",
                    to.text_literal(schema),
                    to.text_literal(&format!("CREATE SCHEMA {}", to.quote(schema)))
                ),
                _ => return None,
            };
            Some(Statement::new(Phase::BeforeRows, "SCHEMA", schema, sql))
        };
        schemas.into_iter().filter_map(create).collect()
    }
}

/// The table, its primary key and its foreign keys.
fn create_table(table: &Table, references: &[&Reference], to: Dialect) -> Vec<Statement> {
    let name = to.quote_table(&table.name);
    let mut parts: Vec<_> =
        table.columns.iter().map(|column| column_definition(column, to)).collect();
    let mut statements = Vec::new();
    if !table.primary_key.is_empty() {
        let key = format!("PRIMARY KEY ({})", to.quote_list(&table.primary_key));
        // The other engines store a table in the order of its key, so adding it later rewrites it.
        if to == Dialect::Postgres {
            let constraint = format!("{}_pkey", table.name.name);
            statements.push(Statement::new(
                Phase::Indexes,
                "CONSTRAINT",
                constraint,
                format!("ALTER TABLE {name} ADD {key}"),
            ));
        } else {
            parts.push(key);
        }
    }
    for reference in references {
        let constraint = reference.name.as_deref().unwrap_or_default();
        let clause = format!("CONSTRAINT {} {}", to.quote(constraint), foreign_key(reference, to));
        // SQLite cannot add one to a table that exists.
        if to == Dialect::Sqlite {
            parts.push(clause);
        } else {
            let sql = format!("ALTER TABLE {name} ADD {clause}");
            statements.push(Statement::new(Phase::References, "FK CONSTRAINT", constraint, sql));
        }
    }
    let options = if to == Dialect::MySql { " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4" } else { "" };
    let sql = format!("CREATE TABLE {name} (\n  {}\n){options}", parts.join(",\n  "));
    statements.insert(0, Statement::new(Phase::BeforeRows, "TABLE", &table.name.name, sql));
    statements
}

fn column_definition(column: &Column, to: Dialect) -> String {
    let counter = match to {
        Dialect::Postgres => Some("GENERATED BY DEFAULT AS IDENTITY"),
        Dialect::MySql => Some("AUTO_INCREMENT"),
        Dialect::SqlServer => Some("IDENTITY"),
        // An INTEGER column that is the whole primary key counts by itself.
        Dialect::Sqlite => None,
    };
    let parts = [
        Some(to.quote(&column.name)),
        column.type_name.clone().filter(|name| !name.is_empty()),
        column.collation.as_deref().map(collate),
        counter.filter(|_| column.generation.is_counter()).map(str::to_owned),
        // What SQL Server assumes depends on the session.
        if column.nullable {
            (to == Dialect::SqlServer).then(|| "NULL".to_owned())
        } else {
            Some("NOT NULL".to_owned())
        },
        column.default.as_ref().map(|default| format!("DEFAULT {default}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn collate(collation: &str) -> String {
    match collation {
        // MariaDB has another name for it. Each server runs only its own comment.
        MYSQL_EXACT => format!("/*!80017 COLLATE {collation} */ /*M! COLLATE utf8mb4_nopad_bin */"),
        _ => format!("COLLATE {collation}"),
    }
}

fn foreign_key(reference: &Reference, to: Dialect) -> String {
    let mut sql = format!(
        "FOREIGN KEY ({}) REFERENCES {} ({})",
        to.quote_list(&reference.columns),
        to.quote_table(&reference.parent),
        to.quote_list(&reference.parent_columns)
    );
    if reference.match_full {
        sql += " MATCH FULL";
    }
    for (event, action) in [("DELETE", &reference.on_delete), ("UPDATE", &reference.on_update)] {
        sql.extend(action.as_ref().map(|action| format!(" ON {event} {action}")));
    }
    sql
}

/// `None` if the engine cannot index the columns. `is_wanted` says that a foreign key needs it.
fn create_index(
    table: &Table,
    index: &mut Index,
    is_wanted: bool,
    to: Dialect,
) -> Option<Statement> {
    let columns: Vec<_> =
        index.columns.iter().map(|name| table.get(name)).collect::<Option<_>>()?;
    let most_columns = if to == Dialect::MySql { 16 } else { 32 };
    if columns.is_empty() || (columns.len() > most_columns && to != Dialect::Sqlite) {
        return None;
    }
    let share = MYSQL_INDEX_CHARACTERS / columns.len() as u32;
    let part = |column: &&Column| {
        let name = to.quote(&column.name);
        match (to, &column.kind) {
            _ if index.unique => Some(name),
            (Dialect::MySql, Kind::Json) => None,
            (Dialect::MySql, Kind::Text { length } | Kind::Binary { length })
                if length.is_none_or(|length| length > share) =>
            {
                Some(format!("{name}({share})"))
            }
            (Dialect::SqlServer, Kind::Text { length } | Kind::Binary { length })
                if length.is_none_or(|length| length > 850) =>
            {
                None
            }
            _ => Some(name),
        }
    };
    let parts: Vec<_> = columns.iter().map(part).collect::<Option<_>>()?;
    let unique = if index.unique { "UNIQUE " } else { "" };
    let mut sql = format!(
        "CREATE {unique}INDEX {} ON {} ({})",
        to.quote(&index.name),
        to.quote_table(&table.name),
        parts.join(", ")
    );

    // SQL Server lets a unique key be NULL only once, and a foreign key cannot use a filtered index.
    let collides = index.unique && to == Dialect::SqlServer && (index.nulls_collide || is_wanted);
    let nullable = columns.iter().filter(|column| column.nullable);
    let filters: Vec<_> =
        nullable.map(|column| format!("{} IS NOT NULL", to.quote(&column.name))).collect();
    if to == Dialect::SqlServer && index.unique && !collides && !filters.is_empty() {
        sql += &format!(" WHERE {}", filters.join(" AND "));
    }
    index.nulls_collide = collides;

    // SQLite refuses a child's rows while its parent lacks the index.
    let phase = if to == Dialect::Sqlite && is_wanted { Phase::BeforeRows } else { Phase::Indexes };
    Some(Statement::new(phase, "INDEX", &index.name, sql))
}
