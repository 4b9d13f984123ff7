//! Reads the catalogue into a [`Schema`], in one round trip.

mod queries;
mod types;

use std::collections::{HashMap, HashSet};

pub use queries::FED_COLUMNS;
use subset_core::{
    Check, Column, Dialect, Enforcement, Generation, Index, Kind, Reference, Schema, Table,
    TableName,
};
use subset_executor::{Result, driver::Identity};
use types::Types;

use crate::{
    connection::{Connection, Record},
    sql,
    target::JOURNAL,
};

/// `queries` with an empty search path, under which the server writes every name in full.
pub fn with_full_names(queries: &str) -> String {
    format!(
        "SAVEPOINT subset_names; SET LOCAL search_path = ''; {queries};
         ROLLBACK TO subset_names; RELEASE subset_names"
    )
}

pub async fn identity(connection: &Connection) -> Result<Identity> {
    const ACTION: &str = "identifying the database";
    let marks = |cluster: &str| {
        format!(
            "SELECT concat_ws('/', 'postgres', {cluster}, oid), extract(epoch FROM pg_postmaster_start_time())::numeric(20, 6), oid
             FROM pg_database WHERE datname = current_database()"
        )
    };
    let exact = marks("(SELECT system_identifier FROM pg_control_system())");
    let answers = match connection.attempt(ACTION, &exact).await? {
        Ok(answers) => answers,
        // Some services withhold that function. Replicas also share the transaction that made the database.
        Err(_) => connection.run(ACTION, marks("datname, xmin")).await?,
    };
    let mut identity = Identity::new("");
    for row in answers.iter().flat_map(|answer| &answer.rows) {
        identity.instance = format!("postgres/{}/{}", row.text(1), row.text(2));
        identity.lineage.push(row.text(0).to_owned());
    }
    Ok(identity)
}

pub async fn schema(connection: &Connection, version: u32) -> Result<Schema> {
    let request = with_full_names(&sql::batch([
        queries::RELATIONS,
        queries::COLUMNS,
        queries::TYPES,
        queries::LABELS,
        &format!("SELECT relation, attnum, sequence::regclass FROM {FED_COLUMNS}"),
        &queries::indexes(version),
        queries::CONSTRAINTS,
        queries::OTHER_OBJECTS,
        queries::TRIGGERS,
        queries::DOMAIN_CHECKS,
    ]));
    let [
        home,
        relations,
        columns,
        types,
        labels,
        sequences,
        indexes,
        constraints,
        others,
        triggers,
        domain_checks,
    ] = connection
        .select(
            "reading the catalogue",
            format!("SELECT coalesce(current_schema(), 'public'); {request}"),
        )
        .await?;

    let mut builder = Builder::default();
    builder.schema.dialect = Some(Dialect::Postgres);
    builder.schema.default_schema = home.first().map(|row| row.text(0).to_owned());
    builder.schema.other_objects.extend(others.iter().map(|row| row.text(0).to_owned()));
    builder.add_relations(&relations);
    builder.add_columns(&columns, &Types::new(&types, &labels, &domain_checks), &sequences);
    builder.add_partitions(&relations);
    indexes.iter().for_each(|row| builder.add_index(row));
    constraints.iter().for_each(|row| builder.add_constraint(row));
    triggers.iter().for_each(|row| builder.add_trigger(row));
    Ok(builder.finish())
}

#[derive(Default)]
struct Builder {
    schema: Schema,
    /// The position of each table by its OID, and by those of its partitions.
    positions: HashMap<u32, usize>,
    partitions: HashSet<u32>,
    partitioned: HashSet<usize>,
    column_names: HashMap<(u32, i16), String>,
}

impl Builder {
    fn add_relations(&mut self, relations: &[Record]) {
        for row in relations.iter().filter(|row| row.get(4).is_none() && row.text(2) != JOURNAL) {
            let other = match row.text(3) {
                "v" => "view",
                "m" => "materialized view",
                "f" => "foreign table",
                _ => {
                    let mut table = Table::new(TableName::qualified(row.text(1), row.text(2)));
                    table.inherited = row.flag(5);
                    table.estimated_rows =
                        row.get(6).filter(|_| row.text(3) == "r").map(|_| row.number(6));
                    self.positions.insert(row.number(0), self.schema.tables.len());
                    self.schema.tables.push(table);
                    continue;
                }
            };
            self.schema.other_objects.push(format!("{other} {}", row.text(2)));
        }
    }

    fn add_columns(&mut self, columns: &[Record], types: &Types<'_>, sequences: &[Record]) {
        let place = |row: &Record| (row.number::<u32>(0), row.number::<i16>(1));
        let sequences: HashMap<_, _> =
            sequences.iter().map(|row| (place(row), row.text(2))).collect();
        for row in columns {
            self.column_names.insert(place(row), row.text(2).to_owned());
            let Some(&position) = self.positions.get(&row.number(0)) else { continue };
            let kind = types.kind(row.number(3), row.number(4));
            // Only the type's name tells that a column ignores case, and a domain's would hide it.
            let type_name = types.citext(row.number(3)).unwrap_or(row.text(5));
            let mut column = Column::new(row.text(2), kind).type_name(type_name);
            column.nullable = !row.flag(6) && !types.refuses_null(row.number(3));
            column.domain_checks = types.checks(row.number(3));
            column.collation = row.get(10).map(str::to_owned);
            column.default = row.get(9).or(types.default(row.number(3))).map(str::to_owned);
            let sequence = sequences.get(&place(row)).filter(|_| column.kind.is_exact_number());
            column.sequence = sequence.map(|&name| name.to_owned());
            let draws = sequence.is_some() && row.text(9).contains("nextval(");
            column.generation = match (row.text(7), row.text(8)) {
                ("a", _) => Generation::StrictCounter,
                ("d", _) => Generation::Counter,
                (_, "") if draws => Generation::Counter,
                (_, "") => Generation::None,
                _ => Generation::Computed { expression: column.default.take().unwrap_or_default() },
            };
            self.schema.tables[position].columns.push(column);
        }
    }

    /// Lets each partition stand for its root from here on.
    fn add_partitions(&mut self, relations: &[Record]) {
        for row in relations {
            let oid = row.number(0);
            let root = row.get(4).map_or(oid, |_| row.number(4));
            let Some(&position) = self.positions.get(&root) else { continue };
            if root != oid {
                self.positions.insert(oid, position);
                self.partitions.insert(oid);
                if row.text(3) == "r" && row.get(6).is_some() {
                    *self.schema.tables[position].estimated_rows.get_or_insert(0) +=
                        row.number::<u64>(6);
                }
            }
            if let Some(key) = row.get(7) {
                self.partitioned.insert(position);
                let check = Check::new("partition key", self.names(oid, key), "PARTITION BY");
                self.add_check(position, check);
            }
        }
    }

    /// The columns in a list of numbers, such as `{1,3}` or `1 3`.
    fn names(&self, relation: u32, numbers: &str) -> Vec<String> {
        let numbers = numbers.split(['{', '}', ',', ' ']).filter_map(|number| number.parse().ok());
        numbers.filter_map(|number| self.column_names.get(&(relation, number)).cloned()).collect()
    }

    fn add_check(&mut self, position: usize, check: Check) {
        let checks = &mut self.schema.tables[position].checks;
        if !checks.contains(&check) {
            checks.push(check);
        }
    }

    fn add_index(&mut self, row: &Record) {
        let oid = row.number(0);
        let Some(&position) = self.positions.get(&oid) else { return };
        if let Some(definition) = row.get(8) {
            let mut columns = self.names(oid, row.text(9));
            columns.sort();
            return self.add_check(position, Check::new(row.text(1), columns, definition));
        }
        if !row.flag(7) {
            return;
        }
        let mut index = Index::new(row.text(1), self.names(oid, row.text(5)));
        index.columns.truncate(row.number(6));
        let table = &mut self.schema.tables[position];
        if self.partitions.contains(&oid) {
            // What is unique in one partition need not be so in the table, but it serves lookups.
            if !table.indexes.iter().any(|other| other.columns == index.columns) {
                table.indexes.push(index);
            }
        } else if row.flag(2) {
            table.primary_key = index.columns;
        } else {
            (index.unique, index.nulls_collide) = (row.flag(3), row.flag(4));
            table.indexes.retain(|other| {
                other.unique
                    || other.columns != index.columns
                    || !self.partitioned.contains(&position)
            });
            table.indexes.push(index);
        }
    }

    fn add_constraint(&mut self, row: &Record) {
        let (child_oid, parent_oid) = (row.number(0), row.number(4));
        let Some(&child) = self.positions.get(&child_oid) else { return };
        let columns = self.names(child_oid, row.text(3));
        if row.text(2) != "f" {
            return self.add_check(child, Check::new(row.text(1), columns, row.text(10)));
        }
        let Some(&parent) = self.positions.get(&parent_oid) else { return };
        let name = |position: usize| self.schema.tables[position].name.clone();
        let mut reference =
            Reference::new(name(child), columns, name(parent), self.names(parent_oid, row.text(5)));
        reference.name = Some(row.text(1).to_owned());
        reference.match_full = row.flag(6);
        (reference.on_delete, reference.on_update) = (action(row.text(8)), action(row.text(9)));
        if !row.flag(7) || self.partitions.contains(&child_oid) {
            reference.enforcement = Enforcement::Untrusted;
        }
        self.schema.references.push(reference);
    }

    fn add_trigger(&mut self, row: &Record) {
        let Some(&position) = self.positions.get(&row.number(0)) else { return };
        let table = self.schema.tables[position].name.clone();
        self.schema.note_trigger(&table, row.text(1), row.text(2));
    }

    fn finish(mut self) -> Schema {
        for (position, table) in self.schema.tables.iter_mut().enumerate() {
            if self.partitioned.contains(&position) {
                table.indexes.retain(|index| index.unique || index.columns != table.primary_key);
            }
            if table.key().is_none() {
                if self.partitioned.contains(&position) {
                    table.row_address.push(Column::new("tableoid", Kind::Other).type_name("oid"));
                }
                table.row_address.push(Column::new("ctid", Kind::Other).type_name("tid"));
            }
        }
        let Schema { tables, references, other_objects, .. } = &mut self.schema;
        tables.sort_by(|left, right| left.name.cmp(&right.name));
        other_objects.sort();
        other_objects.dedup();

        // Partitions repeat one foreign key under many names. One stands for all: the most trusted,
        // and of those one whose deletes spread.
        references.sort_by_key(|reference| {
            (reference.enforcement != Enforcement::Trusted, reference.on_delete.is_none())
        });
        let mut seen = HashSet::new();
        references.retain(|Reference { child, columns, parent, parent_columns, .. }| {
            seen.insert((child.clone(), columns.clone(), parent.clone(), parent_columns.clone()))
        });
        references
            .sort_by(|left, right| (&left.child, &left.name).cmp(&(&right.child, &right.name)));
        self.schema
    }
}

fn action(code: &str) -> Option<String> {
    let words = match code {
        "c" => "CASCADE",
        "n" => "SET NULL",
        "d" => "SET DEFAULT",
        _ => return None,
    };
    Some(words.to_owned())
}
