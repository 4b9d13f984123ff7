//! A table's DDL: the bare table, and what it gets once its rows are in.

use subset_core::{Phase, Statement};
use subset_executor::Result;

use super::{Writer, nullability, visible};
use crate::{
    SQL,
    catalog::{ColumnRecord, IndexRecord, TableRecord},
    statements,
};

const ROW_START: u8 = 1;
const ROW_END: u8 = 2;

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

impl<'a> Writer<'a> {
    fn add(&mut self, table: &TableRecord, phase: Phase, object: &str, name: &str, sql: String) {
        let statement = Statement::new(phase, object, name, sql);
        self.definition.statements.push(statement.of(table.name.qualified()));
    }

    fn leave_out(&mut self, what: &str, table: &TableRecord) {
        self.definition.left_out.push(format!("{what} of {}", table.name.qualified()));
    }

    pub(super) fn table(&mut self, table: &'a TableRecord) -> Result<()> {
        let (catalog, id, name) = (self.catalog, table.object_id, table.name.quoted());
        let columns = catalog.columns.of(id);
        let mut parts =
            columns.iter().map(|column| self.column(table, column)).collect::<Result<Vec<_>>>()?;
        let period = [ROW_START, ROW_END]
            .map(|edge| columns.iter().find(|column| column.generated_always_type == edge));
        if let [Some(start), Some(end)] = period {
            parts.push(format!(
                "PERIOD FOR SYSTEM_TIME ({})",
                SQL.quote_list([&start.name, &end.name])
            ));
        }
        let sql = format!("CREATE TABLE {name} (\n    {}\n)", parts.join(",\n    "));
        self.create(Phase::BeforeRows, "TABLE", &table.name, sql).table =
            Some(table.name.qualified());

        // The clustered index has id 1, so it comes first and the others are built only once.
        for index in catalog.indexes.of(id) {
            self.index(table, index)?;
        }
        self.foreign_keys(table);
        // Versioning starts after the load, so that filling in a cycle leaves no history.
        if let Some(history) = table.history_table_id.and_then(|id| catalog.tables.first(id)) {
            self.schemas.insert(&history.name.schema_name);
            let history_name = history.name.quoted();
            let sql = format!(
                "ALTER TABLE {name} SET (SYSTEM_VERSIONING = ON (HISTORY_TABLE = {history_name}))"
            );
            self.add(table, Phase::References, "SYSTEM_VERSIONING", &history_name, sql);
            self.leave_out("the history and the period values", table);
        }
        if table.is_memory_optimized {
            self.leave_out("the memory-optimized storage", table);
        }
        if catalog.sizes.first(id).is_some_and(|size| size.partitions > 1) {
            self.leave_out("the partitioning", table);
        }
        Ok(())
    }

    fn column(&mut self, table: &TableRecord, record: &ColumnRecord) -> Result<String> {
        let (name, place) = (SQL.quote(&record.name), (record.object_id, record.column_id));
        if let Some(computed) = self.catalog.computed.first(place) {
            let expression = visible(computed.definition.as_deref(), &table.name)?;
            let persisted = when(computed.is_persisted, " PERSISTED");
            let required = when(computed.is_persisted && !record.is_nullable, " NOT NULL");
            return Ok(format!("{name} AS ({expression}){persisted}{required}"));
        }
        if record.is_column_set {
            return Ok(format!("{name} xml COLUMN_SET FOR ALL_SPARSE_COLUMNS"));
        }
        let (default, column) = (self.catalog.defaults.first(place), self.catalog.column(record));
        let in_ledger = record.generated_always_type > ROW_END;
        for (present, what) in [
            (record.is_masked, "the mask"),
            (record.is_filestream, "the FILESTREAM storage"),
            (record.encryption_type.is_some(), "the encryption"),
            (record.xml_collection_id != 0, "the XML schema"),
            (record.rule_object_id != 0, "the bound rule"),
            (record.default_object_id != 0 && default.is_none(), "the bound default"),
            (in_ledger, "the ledger role"),
        ] {
            if present {
                self.leave_out(&format!("{what} on column {}", record.name), table);
            }
        }
        let alias =
            self.catalog.types.first(record.user_type_id).filter(|found| found.is_user_defined);
        let type_name = column.type_name.as_deref().unwrap_or_default();
        let mut sql = match (alias, &column.collation) {
            // A column of an alias type cannot have a collation of its own.
            (Some(alias), _) => format!("{name} {}", alias.name.quoted()),
            (None, Some(collation)) => format!("{name} {type_name} COLLATE {collation}"),
            (None, None) => format!("{name} {type_name}"),
        };
        sql += when(record.is_sparse, " SPARSE");
        if record.is_identity {
            let identity = self.sources.identities.first(table.object_id);
            let seed = visible(identity.and_then(|found| found.seed.as_deref()), &table.name)?;
            let step = visible(identity.and_then(|found| found.step.as_deref()), &table.name)?;
            sql += &format!(" IDENTITY({seed}, {step})");
        }
        let in_period = matches!(record.generated_always_type, ROW_START | ROW_END);
        sql += when(record.generated_always_type == ROW_START, " GENERATED ALWAYS AS ROW START");
        sql += when(record.generated_always_type == ROW_END, " GENERATED ALWAYS AS ROW END");
        sql += when(in_period && record.is_hidden, " HIDDEN");
        // Nothing would fill a ledger's column here.
        sql += &format!(" {}", nullability(record.is_nullable || in_ledger));
        sql += when(record.is_rowguidcol, " ROWGUIDCOL");
        if let Some(default) = default.filter(|_| type_name != "rowversion") {
            let expression = visible(default.definition.as_deref(), &table.name)?;
            sql += &format!(" CONSTRAINT {} DEFAULT {expression}", SQL.quote(&default.name));
        }
        Ok(sql)
    }

    fn index(&mut self, table: &TableRecord, index: &IndexRecord) -> Result<()> {
        let Some(mut sql) = self.index_head(table, index) else {
            self.leave_out(&format!("index {}", index.name), table);
            return Ok(());
        };
        if index.has_filter {
            sql += &format!(" WHERE {}", visible(index.filter_definition.as_deref(), &table.name)?);
        }
        let fill = (index.fill_factor > 0).then(|| format!("FILLFACTOR = {}", index.fill_factor));
        let ignore = index.ignore_dup_key.then(|| "IGNORE_DUP_KEY = ON".to_owned());
        let options: Vec<_> = fill.into_iter().chain(ignore).collect();
        if !options.is_empty() {
            sql += &format!(" WITH ({})", options.join(", "));
        }
        self.add(table, Phase::Indexes, "INDEX", &index.name, sql);
        Ok(())
    }

    /// The statement up to its filter. Disabled, XML and spatial indexes have none.
    fn index_head(&self, table: &TableRecord, index: &IndexRecord) -> Option<String> {
        let (on, name) = (table.name.quoted(), SQL.quote(&index.name));
        let key = self.catalog.columns_of(index, |column| column.key_ordinal > 0);
        let key: Vec<_> = key
            .iter()
            .map(|(name, column)| SQL.quote(name) + when(column.is_descending_key, " DESC"))
            .collect();
        let key = key.join(", ");
        let carried = self.catalog.columns_of(index, |column| column.is_included_column);
        let carried = SQL.quote_list(carried.iter().map(|(name, _)| name));
        let layout =
            if index.index_type == IndexRecord::CLUSTERED { "CLUSTERED" } else { "NONCLUSTERED" };
        Some(match index.index_type {
            _ if index.is_disabled => return None,
            _ if index.is_primary_key || index.is_unique_constraint => {
                let sort = if index.is_primary_key { "PRIMARY KEY" } else { "UNIQUE" };
                format!("ALTER TABLE {on} ADD CONSTRAINT {name} {sort} {layout} ({key})")
            }
            IndexRecord::CLUSTERED | IndexRecord::NONCLUSTERED | IndexRecord::HASH => {
                let unique = when(index.is_unique, "UNIQUE ");
                let include = format!(" INCLUDE ({carried})");
                let include = when(!carried.is_empty(), &include);
                format!("CREATE {unique}{layout} INDEX {name} ON {on} ({key}){include}")
            }
            IndexRecord::CLUSTERED_COLUMNSTORE => {
                format!("CREATE CLUSTERED COLUMNSTORE INDEX {name} ON {on}")
            }
            IndexRecord::COLUMNSTORE => {
                format!("CREATE NONCLUSTERED COLUMNSTORE INDEX {name} ON {on} ({carried})")
            }
            _ => return None,
        })
    }

    /// A key that the source has disabled stays so. Any other is checked, and so ends up trusted.
    fn foreign_keys(&mut self, table: &TableRecord) {
        let keys = self.catalog.foreign_keys.of(table.object_id).iter();
        for key in keys.filter(|key| self.tables.contains(&key.parent_id)) {
            let Some(reference) = self.catalog.reference(key) else { continue };
            let mut sql = statements::add_foreign_key(&reference);
            sql += when(key.is_not_for_replication, " NOT FOR REPLICATION");
            self.add(table, Phase::References, "FK CONSTRAINT", &key.name, sql);
            self.disable_if(key.is_disabled, table, Phase::References, &key.name);
        }
    }

    /// The source's rows may break a check that it does not trust, and they are copied as they are.
    pub(super) fn checks(&mut self, table: &TableRecord) -> Result<()> {
        for check in self.catalog.checks.of(table.object_id) {
            let sql = format!(
                "ALTER TABLE {}{} ADD CONSTRAINT {} CHECK{} ({})",
                table.name.quoted(),
                when(check.is_not_trusted, " WITH NOCHECK"),
                SQL.quote(&check.name),
                when(check.is_not_for_replication, " NOT FOR REPLICATION"),
                visible(check.definition.as_deref(), &table.name)?
            );
            self.add(table, Phase::AfterRows, "CHECK CONSTRAINT", &check.name, sql);
            self.disable_if(check.is_disabled, table, Phase::AfterRows, &check.name);
        }
        Ok(())
    }

    fn disable_if(&mut self, disabled: bool, table: &TableRecord, phase: Phase, name: &str) {
        if disabled {
            let sql = statements::disable_constraint(&table.name.qualified(), name);
            self.add(table, phase, "CONSTRAINT", name, sql);
        }
    }
}
