//! Reads `information_schema` into the schema model, in one round trip and one for each doubtful default.
//!
//! Its views are joined here and not in SQL, where MariaDB would open every table once for each row.

mod column;
pub(crate) mod defaults;

use std::collections::{BTreeMap, HashMap};

use subset_core::{Check, Enforcement, Index, Kind, Reference, Schema, Table, TableName};
use subset_executor::Result;

use crate::{
    SQL, lexer,
    wire::{Record, Wire},
};

/// A condition on `information_schema.TABLES`.
pub(crate) const NO_TRANSACTIONS: &str =
    "ENGINE IN (SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'NO')";

/// Engines whose tables show rows that are kept elsewhere. Their DDL may hold a password.
const LINKING_ENGINES: [&str; 5] = ["FEDERATED", "CONNECT", "SPIDER", "SPHINX", "MRG_MYISAM"];

/// Everything with a name, as `kind, name, detail, rows`. The detail is a table's engine or a trigger's table.
const OBJECTS: &str = "
    SELECT TABLE_TYPE, TABLE_NAME, ENGINE, TABLE_ROWS FROM information_schema.TABLES
    WHERE TABLE_SCHEMA = DATABASE();
    SELECT ROUTINE_TYPE, ROUTINE_NAME FROM information_schema.ROUTINES
    WHERE ROUTINE_SCHEMA = DATABASE() ORDER BY ROUTINE_TYPE, ROUTINE_NAME;
    SELECT 'TRIGGER', TRIGGER_NAME, EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS
    WHERE TRIGGER_SCHEMA = DATABASE() ORDER BY EVENT_OBJECT_TABLE, ACTION_ORDER, TRIGGER_NAME;
    SELECT 'EVENT', EVENT_NAME FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE()";

const INDEXES: &str = "
    SELECT TABLE_NAME, INDEX_NAME, COLUMN_NAME, NON_UNIQUE, SUB_PART, INDEX_TYPE
    FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() ORDER BY SEQ_IN_INDEX";

/// A role sees only those of the tables on which it has the right `TRIGGER`.
const TRIGGERS: &str = "
    SELECT EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS
    WHERE TRIGGER_SCHEMA = DATABASE() ORDER BY TRIGGER_NAME";

const ACTIONS: &str = "
    SELECT TABLE_NAME, CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE
    FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = DATABASE()";

const MARIADB_CHECKS: &str = "
    SELECT TABLE_NAME, CONSTRAINT_NAME, CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS
    WHERE CONSTRAINT_SCHEMA = DATABASE() ORDER BY 2";

/// Before 8.0.16 there are no checks, and only the last line runs.
const MYSQL_CHECKS: &str = "
    /*!80016 SELECT TABLE_NAME, CONSTRAINT_NAME, REPLACE(CHECK_CLAUSE, '\\\\''', '''')
    FROM information_schema.CHECK_CONSTRAINTS
    JOIN information_schema.TABLE_CONSTRAINTS USING (CONSTRAINT_SCHEMA, CONSTRAINT_NAME)
    WHERE CONSTRAINT_SCHEMA = DATABASE() AND CONSTRAINT_TYPE = 'CHECK' AND ENFORCED = 'YES' UNION ALL */
    SELECT '', '', '' ORDER BY 2";

/// A table, view, sequence, routine, trigger or event.
pub(crate) struct Object {
    /// The word for it in DDL, or `LINKED TABLE`.
    pub(crate) kind: String,
    pub(crate) name: String,
    /// The table of a trigger.
    pub(crate) table: String,
    rows: Option<u64>,
}

impl Object {
    fn new(row: &Record) -> Self {
        let kind = match &*row.text(0) {
            "BASE TABLE" if LINKING_ENGINES.contains(&&*row.text(2).to_uppercase()) => {
                "LINKED TABLE"
            }
            "BASE TABLE" | "SYSTEM VERSIONED" => "TABLE",
            other => other,
        }
        .to_owned();
        Self { kind, name: row.text(1), table: row.text(2), rows: row.number(3) }
    }

    /// `view sales_by_store`.
    pub(crate) fn describe(&self) -> String {
        format!("{} {}", self.kind.to_lowercase(), self.name)
    }
}

pub(crate) async fn objects(wire: &Wire) -> Result<Vec<Object>> {
    let answers = wire.execute("reading the schema", OBJECTS).await?;
    Ok(answers.iter().flat_map(|answer| &answer.rows).map(Object::new).collect())
}

pub(crate) async fn schema(wire: &Wire) -> Result<Schema> {
    let checks = if wire.is_mariadb { MARIADB_CHECKS } else { MYSQL_CHECKS };
    let keys = foreign_keys("TABLE_SCHEMA = DATABASE() AND REFERENCED_TABLE_SCHEMA = DATABASE()");
    let sql = [column::QUERY, INDEXES, checks, &keys, ACTIONS, TRIGGERS, OBJECTS].join(";");
    let mut answers = wire.execute("reading the schema", sql).await?.into_iter().map(|it| it.rows);
    let [columns, indexes, checks, keys, actions, triggers] =
        std::array::from_fn(|_| answers.next().unwrap_or_default());

    let mut schema = Schema::new();
    schema.dialect = Some(SQL);
    let mut tables = BTreeMap::new();
    for object in answers.flatten().map(|row| Object::new(&row)) {
        if object.kind == "TABLE" {
            let mut table = Table::new(TableName::bare(&object.name));
            table.estimated_rows = object.rows;
            tables.insert(object.name, table);
        } else if object.kind != "TEMPORARY" {
            schema.other_objects.push(object.describe());
        }
    }
    for row in &columns {
        if let Some(table) = tables.get_mut(&row.text(0)) {
            table.columns.push(column::read(row, wire.is_mariadb));
            if row.text(6).contains("on update") {
                let place = format!("{}.{}", table.name, row.text(1));
                schema.other_objects.push(format!("ON UPDATE CURRENT_TIMESTAMP of {place}"));
            }
        }
    }
    for table in tables.values_mut() {
        defaults::restore(wire, table).await?;
    }
    for ((table, name), parts) in by_table_and_name(&indexes) {
        if let Some(table) = tables.get_mut(&table) {
            add_index(table, name, &parts, &mut schema.other_objects);
        }
    }
    schema.other_objects.sort();
    for row in &checks {
        if let Some(table) = tables.get_mut(&row.text(0)) {
            add_check(table, row.text(1), &row.text(2));
        }
    }
    let actions: HashMap<_, _> =
        actions.iter().map(|row| ((row.text(0), row.text(1)), row)).collect();
    for mut reference in references(&keys) {
        // MariaDB shows no rules to a role that may only read.
        let rules = actions
            .get(&(reference.child.name.clone(), reference.name.clone().unwrap_or_default()));
        let rule = |position| {
            rules?.optional(position).filter(|rule| rule != "NO ACTION" && rule != "RESTRICT")
        };
        (reference.on_delete, reference.on_update) = (rule(2), rule(3));
        schema.references.extend(resolve(reference, &tables));
    }
    schema.tables = tables.into_values().collect();
    for row in &triggers {
        schema.note_trigger(&TableName::bare(row.text(0)), &row.text(1), &row.text(2));
    }
    Ok(schema)
}

fn by_table_and_name(rows: &[Record]) -> BTreeMap<(String, String), Vec<&Record>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows {
        groups.entry((row.text(0), row.text(1))).or_default().push(row);
    }
    groups
}

fn add_index(table: &mut Table, name: String, parts: &[&Record], others: &mut Vec<String>) {
    // The period column of a system-versioned table is in its keys, but may be hidden.
    let columns: Vec<_> = parts
        .iter()
        .filter_map(|part| part.optional(2))
        .filter(|it| table.get(it).is_some())
        .collect();
    let unique = parts.iter().all(|part| part.text(3) == "0");
    let plain = parts.iter().all(|part| {
        part.optional(2).is_some()
            && part.optional(4).is_none()
            && matches!(&*part.text(5), "BTREE" | "HASH" | "LSMTREE")
    });
    let prefixed = |part: &&Record| {
        let length = part.optional(4).map(|length| format!("({length})")).unwrap_or_default();
        Some(SQL.quote(&part.optional(2)?) + &length)
    };
    let has_prefix = parts.iter().any(|part| part.optional(4).is_some());
    let key = parts.iter().map(prefixed).collect::<Option<Vec<_>>>().filter(|_| has_prefix);
    let on_prefix = key.map(|key| format!("UNIQUE ({})", key.join(", ")));
    if name == "PRIMARY" {
        table.checks.extend(on_prefix.map(|definition| Check::new(name, &columns, definition)));
        table.primary_key = columns;
    } else if plain {
        let index = Index::new(name, columns);
        table.indexes.push(if unique { index.unique() } else { index });
    } else if unique {
        let definition = on_prefix.unwrap_or("UNIQUE, on an expression".to_owned());
        table.checks.push(Check::new(name, columns, definition));
    } else {
        others.push(format!("index {name} on {}", table.name));
    }
}

fn add_check(table: &mut Table, name: String, clause: &str) {
    // This is how MariaDB keeps the type JSON.
    let is_json = |column: &&mut subset_core::Column| {
        column.type_name.as_deref() == Some("longtext")
            && clause == format!("json_valid({})", SQL.quote(&column.name))
    };
    if let Some(column) = table.columns.iter_mut().find(is_json) {
        column.kind = Kind::Json;
        return;
    }
    let names: Vec<_> = lexer::tokens(clause).iter().filter_map(lexer::Token::name).collect();
    let columns = table.columns.iter().map(|column| &column.name).filter(|it| names.contains(it));
    table.checks.push(Check::new(name, columns, format!("CHECK ({clause})")));
}

/// The query for the foreign keys that meet a condition, to be read by [`references`].
pub(crate) fn foreign_keys(condition: &str) -> String {
    format!(
        "SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME,
                NULLIF(TABLE_SCHEMA, DATABASE()), NULLIF(REFERENCED_TABLE_SCHEMA, DATABASE())
         FROM information_schema.KEY_COLUMN_USAGE WHERE {condition} ORDER BY ORDINAL_POSITION"
    )
}

/// A table of another database has that as its schema.
pub(crate) fn references(rows: &[Record]) -> Vec<Reference> {
    let mut found = Vec::new();
    for ((table, name), mut parts) in by_table_and_name(rows) {
        parts.sort_by_key(|part| part.optional(5));
        for parts in parts.chunk_by(|left, right| left.optional(5) == right.optional(5)) {
            let mut reference = Reference::new(
                TableName { schema: parts[0].optional(5), name: table.clone() },
                parts.iter().map(|part| part.text(2)),
                TableName { schema: parts[0].optional(6), name: parts[0].text(3) },
                parts.iter().map(|part| part.text(4)),
            );
            reference.name = Some(name.clone());
            reference.enforcement = Enforcement::Untrusted;
            found.push(reference);
        }
    }
    found
}

/// With checks off, a foreign key may name a table that is gone, and columns in any letter case.
fn resolve(mut reference: Reference, tables: &BTreeMap<String, Table>) -> Option<Reference> {
    for (table, columns) in [
        (&reference.child, &mut reference.columns),
        (&reference.parent, &mut reference.parent_columns),
    ] {
        let table = tables.get(&table.name)?;
        for name in columns {
            *name = table.find(name).ok()?.name.clone();
        }
    }
    Some(reference)
}
