//! The `sys` views of one database, indexed by id.

mod records;
mod schema;

use std::{collections::HashMap, hash::Hash};

pub use records::*;
use serde::de::DeserializeOwned;
use subset_core::{Enforcement, Reference, TableName};
use subset_executor::Result;

use crate::{connection::Connection, decode, statements};

/// Records that share a key, in the order that they came.
pub struct Groups<K, T>(HashMap<K, Vec<T>>);

impl<K: Eq + Hash, T> Groups<K, T> {
    fn new(records: Vec<T>, key: impl Fn(&T) -> K) -> Self {
        let mut groups: HashMap<K, Vec<T>> = HashMap::new();
        for record in records {
            groups.entry(key(&record)).or_default().push(record);
        }
        Self(groups)
    }

    pub fn of(&self, key: K) -> &[T] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn first(&self, key: K) -> Option<&T> {
        self.of(key).first()
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.values().flatten()
    }
}

/// The results of a batch, taken in turn.
pub trait Results {
    fn next<T: DeserializeOwned>(&mut self) -> Result<Vec<T>>;

    fn grouped<K: Eq + Hash, T: DeserializeOwned>(
        &mut self,
        key: impl Fn(&T) -> K,
    ) -> Result<Groups<K, T>> {
        Ok(Groups::new(self.next()?, key))
    }
}

impl Results for std::vec::IntoIter<Vec<tiberius::Row>> {
    fn next<T: DeserializeOwned>(&mut self) -> Result<Vec<T>> {
        decode::records(Iterator::next(self).ok_or_else(|| decode::unexpected("too few results"))?)
    }
}

pub struct Catalog {
    pub tables: Groups<Id, TableRecord>,
    pub sizes: Groups<Id, SizeRecord>,
    pub types: Groups<Id, TypeRecord>,
    pub columns: Groups<Id, ColumnRecord>,
    pub defaults: Groups<(Id, Id), ExpressionRecord>,
    pub computed: Groups<(Id, Id), ExpressionRecord>,
    pub indexes: Groups<Id, IndexRecord>,
    pub index_columns: Groups<(Id, Id), IndexColumnRecord>,
    /// By child.
    pub foreign_keys: Groups<Id, ForeignKeyRecord>,
    pub foreign_key_columns: Groups<Id, ForeignKeyColumnRecord>,
    pub checks: Groups<Id, CheckRecord>,
    /// By the table or view that they are on.
    pub triggers: Groups<Id, TriggerRecord>,
    pub objects: Vec<ObjectRecord>,
    pub sequences: Vec<SequenceRecord>,
}

impl Catalog {
    pub async fn read(connection: &mut Connection) -> Result<Self> {
        let results = connection.results("reading the catalogue", statements::CATALOG).await?;
        Self::new(&mut results.into_iter())
    }

    pub fn new(results: &mut impl Results) -> Result<Self> {
        let by_column = |record: &ExpressionRecord| (record.object_id, record.column_id);
        let mut catalog = Self {
            tables: results.grouped(|table: &TableRecord| table.object_id)?,
            sizes: results.grouped(|size: &SizeRecord| size.object_id)?,
            types: results.grouped(|record: &TypeRecord| record.user_type_id)?,
            columns: results.grouped(|column: &ColumnRecord| column.object_id)?,
            defaults: results.grouped(by_column)?,
            computed: results.grouped(by_column)?,
            indexes: results.grouped(|index: &IndexRecord| index.object_id)?,
            index_columns: results
                .grouped(|column: &IndexColumnRecord| (column.object_id, column.index_id))?,
            foreign_keys: results.grouped(|key: &ForeignKeyRecord| key.child_id)?,
            foreign_key_columns: results.grouped(|pair: &ForeignKeyColumnRecord| pair.object_id)?,
            checks: results.grouped(|check: &CheckRecord| check.object_id)?,
            triggers: results.grouped(|trigger: &TriggerRecord| trigger.parent_id)?,
            objects: results.next()?,
            sequences: results.next()?,
        };
        // Sorted here, so that the order does not depend on the server's collation.
        for keys in catalog.foreign_keys.0.values_mut() {
            keys.sort_by(|left, right| left.name.cmp(&right.name));
        }
        for checks in catalog.checks.0.values_mut() {
            checks.sort_by(|left, right| left.name.cmp(&right.name));
        }
        for indexes in catalog.indexes.0.values_mut() {
            indexes.sort_by_key(|index| index.index_id);
        }
        Ok(catalog)
    }

    /// The tables that hold rows, sorted by name.
    pub fn copied_tables(&self) -> Vec<&TableRecord> {
        let mut tables: Vec<_> = self.tables.all().filter(|table| table.is_copied()).collect();
        tables.sort_by_key(|table| (&table.name.schema_name, &table.name.name));
        tables
    }

    pub fn table_name(&self, table: Id) -> Option<TableName> {
        self.tables.first(table).map(|table| table.name.qualified())
    }

    pub fn column_name(&self, table: Id, column: Id) -> Option<&str> {
        let columns = self.columns.of(table);
        let position = columns.binary_search_by_key(&column, |column| column.column_id).ok()?;
        Some(&columns[position].name)
    }

    /// An index's columns with their names: its key in order, or else those that it only carries.
    pub fn columns_of<'a>(
        &'a self,
        index: &IndexRecord,
        part: impl Fn(&IndexColumnRecord) -> bool,
    ) -> Vec<(&'a str, &'a IndexColumnRecord)> {
        let columns = self.index_columns.of((index.object_id, index.index_id)).iter();
        columns
            .filter(|column| part(column))
            .filter_map(|column| {
                Some((self.column_name(index.object_id, column.column_id)?, column))
            })
            .collect()
    }

    /// `None` if the login cannot see one of its tables.
    pub fn reference(&self, key: &ForeignKeyRecord) -> Option<Reference> {
        let pairs = self.foreign_key_columns.of(key.object_id);
        let names = |table: Id, column: fn(&ForeignKeyColumnRecord) -> Id| {
            pairs
                .iter()
                .map(|pair| self.column_name(table, column(pair)))
                .collect::<Option<Vec<_>>>()
        };
        let action = |code: u8| {
            let words = ["CASCADE", "SET NULL", "SET DEFAULT"];
            words.get(usize::from(code).checked_sub(1)?).map(|&word| word.to_owned())
        };
        let mut reference = Reference::new(
            self.table_name(key.child_id)?,
            names(key.child_id, |pair| pair.child_column)?,
            self.table_name(key.parent_id)?,
            names(key.parent_id, |pair| pair.parent_column)?,
        );
        reference.name = Some(key.name.clone());
        reference.on_delete = action(key.on_delete);
        reference.on_update = action(key.on_update);
        if key.is_disabled || key.is_not_trusted {
            reference.enforcement = Enforcement::Untrusted;
        }
        Some(reference)
    }

    /// The foreign keys that the server checks, in a fixed order.
    pub fn enforced_references(&self) -> Vec<Reference> {
        let tables = self.copied_tables();
        let keys = tables.iter().flat_map(|table| self.foreign_keys.of(table.object_id));
        keys.filter(|key| !key.is_disabled).filter_map(|key| self.reference(key)).collect()
    }
}
