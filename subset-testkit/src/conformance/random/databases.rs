//! Small random databases, dense with cycles and odd keys.
//!
//! Every table has `n`, its row number, and `tag`, which filters and `when` look at. Rows mostly
//! refer to rows whose number has the same parity, as tenants' rows do, so that subsets are not empty.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use subset_core::{Column, Dialect, Kind, Reference, ReferenceSpec, Value};

use crate::conformance::data::{Data, Row};

/// A database, and the references of it that only a spec will declare.
pub fn generate(random: &mut StdRng, dialect: Dialect) -> (Data, Vec<ReferenceSpec>) {
    let tables = random.random_range(2..=6);
    let mut data = (0..tables).fold(Data::new(), |data, at| add_table(random, data, at, dialect));
    data.has_orphans = random.random_bool(0.2);
    let mut builder = Builder { random, data, undeclared: Vec::new() };
    for number in 0..builder.random.random_range(tables..=tables * 2) {
        builder.add_reference(number, tables);
    }
    let Builder { random, mut data, undeclared } = builder;
    for (table, rows) in data.schema.tables.iter().zip(&mut data.rows) {
        if table.unique_keys().next().is_none() && random.random_bool(0.7) {
            rows.push(rows[0].clone());
        }
    }
    (data, undeclared)
}

fn add_table(random: &mut StdRng, data: Data, position: usize, dialect: Dialect) -> Data {
    let shape = random.random_range(0..10);
    let (has_code, has_org) = (random.random_bool(0.3), random.random_bool(0.4));
    // No foreign key of SQL Server can point at a column that holds two NULLs.
    let optional_code = random.random_bool(0.5) && dialect != Dialect::SqlServer;
    let optional_org = random.random_bool(0.5);
    let mut columns = "n, tag null".to_owned();
    let mut rows = Vec::new();
    for n in 0..random.random_range(3..=8) {
        let tag = n % 2 + 2 * random.random_range(0..2);
        let mut cells = Vec::new();
        let mut add = |column: &str, value: String, may_be_null: bool| {
            if n == 0 && !column.is_empty() {
                columns += &format!(", {column}{}", if may_be_null { " null" } else { "" });
            }
            cells.push(if may_be_null && random.random_bool(0.15) { "NULL".into() } else { value });
        };
        add("", n.to_string(), false);
        add("", tag.to_string(), true);
        match shape {
            0..=3 => add("id key", n.to_string(), false),
            4..=5 => add("id text key", format!("k'{n}"), false),
            6..=8 => {
                add("org key", (n % 2).to_string(), false);
                add("id key", (n / 2).to_string(), false);
            }
            _ => {}
        }
        if has_org && !(6..=8).contains(&shape) {
            add("org", (n % 2).to_string(), optional_org);
        }
        if has_code {
            add("code unique", (9 - n).to_string(), optional_code);
        }
        rows.push(cells.join(", "));
    }
    data.table(&format!("t{position}"), &columns, &rows.join("|"))
}

struct Builder<'a> {
    random: &'a mut StdRng,
    data: Data,
    undeclared: Vec<ReferenceSpec>,
}

impl Builder<'_> {
    fn add_reference(&mut self, number: usize, tables: usize) {
        let [child, parent] = [(); 2].map(|()| self.random.random_range(0..tables));
        let keys: Vec<_> =
            self.data.schema.tables[parent].unique_keys().map(<[_]>::to_vec).collect();
        let Some(key) = keys.choose(self.random).cloned() else { return };
        let polymorphic = self.random.random_bool(0.15);
        let columns = self.add_columns(number, child, parent, &key);
        let name = |table: usize| self.data.schema.tables[table].name.name.clone();
        let reference = Reference::new(&*name(child), &columns, &*name(parent), &key);
        let declare =
            ReferenceSpec::new(name(child), &columns).parent(name(parent)).parent_columns(&key);
        if polymorphic {
            // The other parent has a key of the same shape, but may have fewer rows: orphans.
            let kinds = |table: usize, key: &[String]| -> Vec<Kind> {
                let columns = &self.data.schema.tables[table].columns;
                key.iter().map(|it| columns[self.data.column(table, it)].kind.clone()).collect()
            };
            let other = (0..tables).find(|&other| {
                other != parent
                    && self.data.schema.tables[other].primary_key == key
                    && kinds(other, &key) == kinds(parent, &key)
                    && (self.data.has_orphans
                        || self.data.rows[other].len() >= self.data.rows[parent].len())
            });
            let second = other.map(|other| declare.clone().parent(name(other)).when("tag IN (2)"));
            self.undeclared.push(declare.when("tag IN (0, 1)"));
            self.undeclared.extend(second);
        } else if self.random.random_bool(0.15) {
            self.undeclared.push(declare);
        } else {
            self.data.schema.references.push(reference);
        }
    }

    /// Gives the child columns that point at rows of the parent, and returns their names.
    fn add_columns(
        &mut self,
        number: usize,
        child: usize,
        parent: usize,
        key: &[String],
    ) -> Vec<String> {
        let (tables, rows) = (&self.data.schema.tables, &self.data.rows);
        let id = |table: usize| tables[table].get("id").map(|column| &column.kind);
        let is_free = |columns: &[String]| {
            let name = &tables[child].name;
            !self.data.schema.references.iter().any(|it| it.child == *name && it.columns == columns)
                && !self.undeclared.iter().any(|it| it.child == name.name && it.columns == columns)
        };
        let extends_parent = child != parent
            && tables[child].primary_key == key
            && id(child) == id(parent)
            && rows[child].len() <= rows[parent].len();
        if extends_parent && is_free(key) && self.random.random_bool(0.2) {
            return key.to_vec();
        }

        let shares_org =
            key.len() == 2 && tables[child].get("org").is_some() && self.random.random_bool(0.7);
        let suffix = *["", "", "", "_id", "_by", "_by_id"].choose(self.random).unwrap();
        let nullable = self.random.random_bool(0.6);
        let picks: Vec<_> =
            (0..rows[child].len()).map(|row| self.pick(row, parent, key, shares_org)).collect();
        let mut names = Vec::new();
        for (part, name) in key.iter().enumerate() {
            if shares_org && name == "org" {
                names.push(name.clone());
                continue;
            }
            let kind = self.data.schema.tables[parent].columns[self.data.column(parent, name)]
                .kind
                .clone();
            let mut column = Column::new(format!("r{number}{name}{suffix}"), kind);
            column.nullable = nullable || picks.iter().any(|pick| pick[part].is_null());
            for (row, pick) in self.data.rows[child].iter_mut().zip(&picks) {
                row.push(match &pick[part] {
                    _ if nullable && self.random.random_bool(0.25) => Value::Null,
                    Value::Int(_) if self.data.has_orphans && self.random.random_bool(0.06) => {
                        99.into()
                    }
                    value => value.clone(),
                });
            }
            names.push(column.name.clone());
            self.data.schema.tables[child].columns.push(column);
        }
        names
    }

    /// The key of a parent for the child's row at `position`.
    fn pick(&mut self, position: usize, parent: usize, key: &[String], same_org: bool) -> Row {
        let alike = same_org || self.random.random_bool(0.8);
        let rows = self.data.rows[parent].iter().enumerate();
        let rows: Vec<_> = rows.filter(|(at, _)| !alike || at % 2 == position % 2).collect();
        let (_, row) = rows.choose(self.random).expect("a table has rows of each parity");
        key.iter().map(|name| row[self.data.column(parent, name)].clone()).collect()
    }
}
