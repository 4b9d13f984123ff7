//! The catalogue as the planner's schema model.

use subset_core::{Check, Column, Generation, Index, Schema, Table, TableName};

use super::{Catalog, ColumnRecord, IndexRecord, TableRecord};
use crate::{
    SQL,
    types::{self, SystemType},
    words::{sequence_of, words},
};

impl Catalog {
    pub fn schema(&self, default_schema: Option<String>) -> Schema {
        let tables = self.copied_tables();
        let mut schema = Schema::new();
        schema.dialect = Some(SQL);
        schema.default_schema = default_schema;
        schema.tables = tables.iter().map(|table| self.table(table)).collect();
        let keys = tables.iter().flat_map(|table| self.foreign_keys.of(table.object_id));
        schema.references = keys.filter_map(|key| self.reference(key)).collect();
        let others = self.tables.all().filter(|table| !table.is_copied()).map(|table| {
            let sort = if table.is_external { "external" } else { "history" };
            format!("{sort} table {}", table.name.qualified())
        });
        schema.other_objects =
            self.objects.iter().map(|object| object.describe()).chain(others).collect();
        for (record, table) in tables.iter().zip(&schema.tables) {
            let is_kept = |index: &&IndexRecord| {
                index.is_unique || table.indexes.iter().any(|kept| kept.name == index.name)
            };
            let lost = self.indexes.of(record.object_id).iter().filter(|index| !is_kept(index));
            let lost = lost.map(|index| format!("index {} on {}", index.name, table.name));
            schema.other_objects.extend(lost);
        }
        schema.other_objects.sort();
        schema
    }

    fn table(&self, record: &TableRecord) -> Table {
        let id = record.object_id;
        let mut table = Table::new(record.name.qualified());
        table.columns = self.columns.of(id).iter().map(|column| self.column(column)).collect();
        table.estimated_rows = self.sizes.first(id).map(|size| size.row_count);
        for index in self.indexes.of(id).iter().filter(|index| !index.is_disabled) {
            self.add_index(&mut table, index);
        }
        for check in self.checks.of(id).iter().filter(|check| !check.is_disabled) {
            let definition = check.definition.as_deref();
            let columns = columns_read(&table, definition);
            table.checks.push(Check::new(&check.name, columns, definition.unwrap_or_default()));
        }
        table.indexes.sort_by(|left, right| left.name.cmp(&right.name));
        table
    }

    fn add_index(&self, table: &mut Table, record: &IndexRecord) {
        let key = self.columns_of(record, |column| column.key_ordinal > 0);
        let mut key: Vec<_> = key.into_iter().map(|(name, _)| name.to_owned()).collect();
        let filter = record.filter_definition.as_deref();
        if record.is_primary_key {
            table.primary_key = key;
        } else if !key.is_empty() && (!record.has_filter || only_skips_nulls(table, &key, filter)) {
            let mut index = Index::new(&record.name, key);
            index.unique = record.is_unique;
            index.nulls_collide = record.is_unique && !record.has_filter;
            table.indexes.push(index);
        } else if record.is_unique {
            let definition =
                format!("UNIQUE ({}) WHERE {}", SQL.quote_list(&key), filter.unwrap_or_default());
            key.extend(columns_read(table, filter));
            key.sort();
            key.dedup();
            table.checks.push(Check::new(&record.name, key, definition));
        }
    }

    pub fn column(&self, record: &ColumnRecord) -> Column {
        let base_type = match self.types.first(record.user_type_id) {
            Some(found) if found.is_user_defined && found.is_assembly_type => found.name.quoted(),
            Some(found) if found.is_user_defined => found.system.base_type.clone(),
            Some(found) => found.name.name.clone(),
            // The login may read a column without the right to see its alias type.
            None => record.system_type.clone().unwrap_or_default(),
        };
        let ColumnRecord { max_length, precision, scale, .. } = *record;
        let (type_name, kind) = SystemType { base_type, max_length, precision, scale }.describe();
        let place = (record.object_id, record.column_id);
        let computed =
            |expression: &str| Generation::Computed { expression: expression.to_owned() };
        let generation = if record.is_computed {
            let definition =
                self.computed.first(place).and_then(|found| found.definition.as_deref());
            computed(definition.unwrap_or(&type_name))
        } else if record.generated_always_type > 0
            || record.is_column_set
            || type_name == "rowversion"
        {
            computed(&type_name)
        } else if record.is_identity {
            Generation::StrictCounter
        } else {
            Generation::None
        };
        let mut column =
            Column::new(&record.name, kind).type_name(type_name).generation(generation);
        column.nullable = record.is_nullable;
        column.collation = record.collation_name.clone().filter(|_| types::is_collated(&column));
        if column.is_writable() {
            column.default = self.defaults.first(place).and_then(|found| found.definition.clone());
        }
        if let Some((schema, name)) = column.default.as_deref().and_then(sequence_of)
            && column.kind.is_exact_number()
        {
            // A name with no schema is looked up in the table's.
            let schema = schema.or_else(|| self.table_name(record.object_id)?.schema);
            column.sequence = Some(SQL.quote_table(&TableName { schema, name }));
            column.generation = Generation::Counter;
        }
        column
    }
}

/// The columns that an expression names: all of them, if its text is hidden.
fn columns_read(table: &Table, expression: Option<&str>) -> Vec<String> {
    let words = expression.and_then(words);
    let is_read =
        |name: &String| words.as_ref().is_none_or(|words| words.iter().any(|word| word.is(name)));
    table.columns.iter().map(|column| column.name.clone()).filter(is_read).collect()
}

/// Whether a filter is `IS NOT NULL` on each nullable column of the key and no more, which is how
/// SQL Server spells what other engines mean by a unique index.
fn only_skips_nulls(table: &Table, key: &[String], filter: Option<&str>) -> bool {
    let Some(words) = filter.and_then(words) else { return false };
    let tested: Option<Vec<_>> = words
        .split(|word| word.is("AND"))
        .map(|test| match test {
            [column, _, not, null] if not.is("NOT") && null.is("NULL") => Some(&column.text),
            _ => None,
        })
        .collect();
    tested.is_some_and(|tested| {
        let never_null = |name| table.get(name).is_some_and(|column| !column.nullable);
        tested.iter().all(|name| key.contains(name))
            && key.iter().all(|name| tested.contains(&name) || never_null(name))
    })
}
