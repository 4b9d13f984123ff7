//! The schema and its DDL, from `sqlite_schema` and the pragmas.

use rusqlite::{Connection, Params, Result, Row};
use subset_core::{
    Column, Definition, Enforcement, Generation, Index, Kind, Phase, Reference, Schema, Statement,
    Table, TableName,
};

use crate::{SQL, checks::checks};

pub fn definition(connection: &Connection) -> Result<Definition> {
    let sql = "SELECT upper(type), name, tbl_name, sql FROM sqlite_schema
               WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid";
    let mut definition = Definition::new(SQL);
    for (object, name, table, sql) in all::<(String, String, String, String)>(connection, sql, [])?
    {
        let phase = match &*object {
            "TABLE" => Phase::BeforeRows,
            "INDEX" => Phase::Indexes,
            _ => Phase::AfterRows,
        };
        let mut statement = Statement::new(phase, &object, name, sql);
        statement.table = (object != "VIEW").then(|| TableName::bare(table));
        definition.statements.push(statement);
    }
    definition.statements.sort_by_key(|statement| statement.phase);
    Ok(definition)
}

pub fn schema(connection: &Connection) -> Result<Schema> {
    let mut objects = definition(connection)?.statements;
    objects.sort_by(|left, right| left.name.cmp(&right.name));
    let mut schema = Schema::new();
    schema.dialect = Some(SQL);
    for Statement { object, name, sql, .. } in &objects {
        match &**object {
            "TABLE" => schema.tables.push(table(connection, name, sql)?),
            "INDEX" => {}
            other => schema.other_objects.push(format!("{} {name}", other.to_lowercase())),
        }
    }
    for child in &schema.tables {
        schema.references.extend(references(connection, &schema.tables, child)?);
    }
    for trigger in objects.iter().filter(|statement| statement.object == "TRIGGER") {
        trigger.table.iter().for_each(|on| schema.note_trigger(on, &trigger.name, &trigger.sql));
    }
    Ok(schema)
}

fn table(connection: &Connection, name: &str, statement: &str) -> Result<Table> {
    let mut table = Table::new(TableName::bare(name));
    let sql = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk";
    table.primary_key = names(connection, sql, name)?;

    let sql = r#"SELECT name, "unique", origin = 'pk' FROM pragma_index_list(?1) AS list
        WHERE NOT partial AND NOT EXISTS (SELECT 1 FROM pragma_index_info(list.name) WHERE cid < 0)
        ORDER BY name"#;
    let indexes = all::<(String, bool, bool)>(connection, sql, [name])?;
    // Any other primary key needs an index.
    let key_is_rowid = !indexes.iter().any(|(_, _, is_key)| *is_key);
    for (name, unique, _) in indexes.into_iter().filter(|(_, _, is_key)| !is_key) {
        let columns = names(connection, "SELECT name FROM pragma_index_info(?)", &name)?;
        let index = Index::new(name, columns);
        table.indexes.push(if unique { index.unique() } else { index });
    }

    let sql = r#"SELECT name, type, "notnull" OR pk > 0, dflt_value, pk > 0, hidden > 0
                 FROM pragma_table_xinfo(?)"#;
    type Described = (String, String, bool, Option<String>, bool, bool);
    for (own_name, declared, required, default, in_key, computed) in
        all::<Described>(connection, sql, [name])?
    {
        let (_, collation, ..) = connection.column_metadata(None, name, &*own_name)?;
        let mut column = Column::new(own_name, kind(&declared)).type_name(declared);
        (column.nullable, column.default) = (!required, default);
        column.collation = collation.map(|name| name.to_string_lossy().into_owned());
        if computed {
            // Masks look in it for the columns that it reads, and the whole statement names them all.
            column.generation = Generation::Computed { expression: statement.to_owned() };
        } else if in_key && key_is_rowid {
            column.generation = Generation::Counter;
        }
        table.columns.push(column);
    }
    table.checks = checks(statement, &table.columns);
    if table.key().is_none() {
        table.row_address.push(Column::new("rowid", Kind::BIGINT));
    }
    Ok(table)
}

fn references(connection: &Connection, tables: &[Table], child: &Table) -> Result<Vec<Reference>> {
    let sql =
        r#"SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq"#;
    let pairs = all::<(i64, String, String, Option<String>)>(connection, sql, [&child.name.name])?;
    let reference = |pairs: &[(i64, String, String, Option<String>)]| {
        // SQLite accepts a foreign key to a table that does not exist.
        let parent = tables.iter().find(|it| it.name.name.eq_ignore_ascii_case(&pairs[0].1))?;
        let named: Option<Vec<_>> = pairs.iter().map(|pair| pair.3.clone()).collect();
        let mut reference = Reference::new(
            child.name.clone(),
            pairs.iter().map(|pair| &pair.2),
            parent.name.clone(),
            named.unwrap_or_else(|| parent.primary_key.clone()),
        );
        // Any connection may have written with foreign keys off.
        reference.enforcement = Enforcement::Untrusted;
        Some(reference)
    };
    Ok(pairs.chunk_by(|left, right| left.0 == right.0).filter_map(reference).collect())
}

fn kind(declared: &str) -> Kind {
    match declared.to_uppercase().split('(').next().unwrap_or_default() {
        "INTEGER" | "INT" | "BIGINT" | "SMALLINT" => Kind::BIGINT,
        "TEXT" | "VARCHAR" | "CHAR" => Kind::TEXT,
        "BOOLEAN" => Kind::Boolean,
        "REAL" | "DOUBLE" => Kind::Float { bits: 64 },
        "NUMERIC" | "DECIMAL" => Kind::Decimal { precision: None, scale: None },
        "BLOB" => Kind::Binary { length: None },
        "DATE" => Kind::Date,
        "TIME" => Kind::Time { precision: 6 },
        "DATETIME" | "TIMESTAMP" => Kind::Timestamp { precision: 6 },
        "UUID" => Kind::Uuid,
        _ => Kind::Any,
    }
}

fn all<T>(connection: &Connection, sql: &str, parameters: impl Params) -> Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    connection.prepare_cached(sql)?.query_map(parameters, |row| T::try_from(row))?.collect()
}

fn names(connection: &Connection, sql: &str, parameter: &str) -> Result<Vec<String>> {
    connection.prepare_cached(sql)?.query_map([parameter], |row| row.get(0))?.collect()
}
