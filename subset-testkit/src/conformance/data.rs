//! Tables and rows written once for all engines: what a case sets up, and what it expects.

use subset_core::{Column, Generation, Index, Kind, Reference, Schema, Table, TableName, Value};

pub(super) type Row = Vec<Value<'static>>;

/// A schema and its rows.
#[derive(Clone, Default)]
pub(super) struct Data {
    pub schema: Schema,
    /// The rows of each table of `schema`, in its order.
    pub rows: Vec<Vec<Row>>,
    /// Whether foreign keys are declared without checking the rows.
    pub has_orphans: bool,
}

impl Data {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a table, such as `("orders", "id key, note text null, customer_id -> customers",
    /// "1, rush, 7 | 2, NULL, 7")`.
    ///
    /// A column is a NOT NULL integer unless its words say otherwise: a type (see [`kind`]), `null`,
    /// `key`, `serial` (a key from a counter), `unique`, `-> parent` (its `id`), `-> parent.column`.
    pub fn table(mut self, name: &str, columns: &str, rows: &str) -> Self {
        let mut table = Table::new(TableName::bare(name));
        for description in columns.split(',') {
            let mut words = description.split_whitespace();
            let own = words.next().expect("a column has a name");
            let mut column = Column::new(own, Kind::INTEGER);
            while let Some(word) = words.next() {
                match word {
                    "null" => column.nullable = true,
                    "key" => table.primary_key.push(own.to_owned()),
                    "serial" => {
                        table.primary_key.push(own.to_owned());
                        column.generation = Generation::Counter;
                    }
                    "unique" => {
                        table.indexes.push(Index::new(format!("{name}_{own}"), [own]).unique());
                    }
                    "->" => {
                        let parent = words.next().expect("an arrow points at a table");
                        let (parent, key) = parent.split_once('.').unwrap_or((parent, "id"));
                        self = self.reference(name, own, parent, key);
                    }
                    type_word => column.kind = kind(type_word),
                }
            }
            table.columns.push(column);
        }
        self.schema.tables.push(table);
        self.rows.push(Vec::new());
        self.with_rows(name, rows)
    }

    /// Adds a foreign key. Columns are separated by commas.
    pub fn reference(mut self, child: &str, columns: &str, parent: &str, key: &str) -> Self {
        let (child, parent) = (TableName::bare(child), TableName::bare(parent));
        self.schema.references.push(Reference::new(child, list(columns), parent, list(key)));
        self
    }

    /// Adds a unique key.
    pub fn unique(mut self, table: &str, columns: &str) -> Self {
        let position = self.position(table);
        let name = format!("{table}_{}", list(columns).collect::<Vec<_>>().join("_"));
        self.schema.tables[position].indexes.push(Index::new(name, list(columns)).unique());
        self
    }

    /// Lets rows point at parents that do not exist.
    pub fn with_orphans(mut self) -> Self {
        self.has_orphans = true;
        self
    }

    /// Gives a table these rows in place of its own.
    pub fn with_rows(self, table: &str, rows: &str) -> Self {
        let columns = &self.schema.tables[self.position(table)].columns;
        let parse = |row: &str| -> Row {
            assert_eq!(list(row).count(), columns.len(), "the width of {table}'s row {row}");
            list(row).zip(columns).map(|(text, column)| value(text, &column.kind)).collect()
        };
        let rows: Vec<_> =
            rows.split('|').filter(|row| !row.trim().is_empty()).map(parse).collect();
        self.with_values(table, rows)
    }

    /// As [`with_rows`](Self::with_rows), for rows that are computed or hold awkward text.
    pub fn with_values(mut self, table: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        let position = self.position(table);
        self.rows[position] = rows.into_iter().collect();
        self
    }

    /// The same tables with no rows.
    pub fn emptied(&self) -> Self {
        self.subset("")
    }

    /// Some of the rows, named by their first value: `"tenants: *; users: 1 2~manager_id"` is all
    /// tenants, user 1, user 2 with `manager_id` NULL, and no row of any other table.
    pub fn subset(&self, choice: &str) -> Self {
        let mut rows = vec![Vec::new(); self.rows.len()];
        for entry in choice.split(';').filter(|entry| !entry.trim().is_empty()) {
            let (table, picks) = entry.split_once(':').expect("a colon follows the table");
            let position = self.position(table.trim());
            for pick in picks.split_whitespace() {
                let mut parts = pick.split('~');
                let first = parts.next().unwrap_or(pick);
                let nulled: Vec<_> = parts.map(|name| self.column(position, name)).collect();
                let before = rows[position].len();
                for row in &self.rows[position] {
                    if first == "*" || row[0].to_string() == first {
                        let mut row = row.clone();
                        nulled.iter().for_each(|&column| row[column] = Value::Null);
                        rows[position].push(row);
                    }
                }
                assert!(rows[position].len() > before, "{table} has no row {first}");
            }
        }
        Self { schema: self.schema.clone(), rows, has_orphans: false }
    }

    pub fn position(&self, table: &str) -> usize {
        let found = self.schema.tables.iter().position(|entry| entry.name.name == table);
        found.unwrap_or_else(|| panic!("the case has no table {table}"))
    }

    pub fn column(&self, table: usize, name: &str) -> usize {
        let found = self.schema.tables[table].columns.iter().position(|entry| entry.name == name);
        found.unwrap_or_else(|| panic!("the case has no column {name}"))
    }

    /// How the rows of `actual` differ from these, in any order. Empty if they do not.
    pub fn difference(&self, actual: &Self) -> String {
        let mut report = String::new();
        for ((table, expected), actual) in
            self.schema.tables.iter().zip(&self.rows).zip(&actual.rows)
        {
            let (expected, actual) = (lines(expected), lines(actual));
            if expected != actual {
                let start = expected.iter().zip(&actual).take_while(|(a, b)| a == b).count();
                let show = |lines: &[String]| {
                    let shown = lines[start..].iter().take(12).map(|line| format!("{line:.200}"));
                    format!("{} rows: {}", lines.len(), shown.collect::<Vec<_>>().join(" | "))
                };
                report += &format!(
                    "\n{}, after {start} equal rows\n  expected {}\n  found    {}",
                    table.name,
                    show(&expected),
                    show(&actual)
                );
            }
        }
        report
    }
}

/// Rows as sorted text. Engines with no boolean type hold 1 and 0.
pub(super) fn lines(rows: &[Row]) -> Vec<String> {
    let cell = |value: &Value<'_>| match value {
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::Text(text) if text == "NULL" => "'NULL'".to_owned(),
        other => other.to_string(),
    };
    let line = |row: &Row| row.iter().map(cell).collect::<Vec<_>>().join(", ");
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines.sort();
    lines
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim)
}

fn kind(word: &str) -> Kind {
    match word {
        "smallint" => Kind::Integer { bits: 16, unsigned: false },
        "bigint" => Kind::BIGINT,
        "boolean" => Kind::Boolean,
        "decimal" => Kind::Decimal { precision: Some(12), scale: Some(2) },
        "float" => Kind::Float { bits: 64 },
        "text" => Kind::Text { length: Some(60) },
        "longtext" => Kind::TEXT,
        "binary" => Kind::Binary { length: Some(16) },
        "blob" => Kind::Binary { length: None },
        "date" => Kind::Date,
        "time" => Kind::Time { precision: 6 },
        "timestamp" => Kind::Timestamp { precision: 6 },
        "uuid" => Kind::Uuid,
        "json" => Kind::Json,
        "enum" => Kind::Enum { labels: ["red", "green", "blue"].map(String::from).into() },
        _ => panic!("{word} is not a word for a column"),
    }
}

fn value(text: &str, kind: &Kind) -> Value<'static> {
    match kind {
        _ if text == "NULL" => Value::Null,
        Kind::Integer { .. } => Value::Int(text.parse().expect("an integer")),
        Kind::Boolean => Value::Bool(text.parse().expect("true or false")),
        Kind::Float { .. } => Value::Float(text.parse().expect("a number")),
        Kind::Binary { .. } => text.as_bytes().to_vec().into(),
        _ => text.to_owned().into(),
    }
}
