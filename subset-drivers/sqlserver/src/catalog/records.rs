//! The rows of `catalog.sql`. Fields have the names of the columns of the `sys` views.

use serde::Deserialize;
use subset_core::TableName;

use crate::types::SystemType;

pub type Id = i32;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Name {
    pub schema_name: String,
    pub name: String,
}

impl Name {
    pub fn qualified(&self) -> TableName {
        TableName::qualified(&self.schema_name, &self.name)
    }

    pub fn quoted(&self) -> String {
        crate::SQL.quote_table(&self.qualified())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TableRecord {
    pub object_id: Id,
    #[serde(flatten)]
    pub name: Name,
    pub temporal_type: u8,
    pub history_table_id: Option<Id>,
    pub is_external: bool,
    pub is_memory_optimized: bool,
}

impl TableRecord {
    /// Whether it holds rows of its own. The server fills a history table from the table that it
    /// belongs to, and no key leads to it by which a filter could narrow it.
    pub fn is_copied(&self) -> bool {
        const HISTORY: u8 = 1;
        self.temporal_type != HISTORY && !self.is_external
    }
}

#[derive(Deserialize)]
pub struct SizeRecord {
    pub object_id: Id,
    pub row_count: u64,
    pub partitions: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TypeRecord {
    pub user_type_id: Id,
    #[serde(flatten)]
    pub name: Name,
    pub is_user_defined: bool,
    pub is_assembly_type: bool,
    pub is_table_type: bool,
    pub is_nullable: bool,
    #[serde(flatten)]
    pub system: SystemType,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ColumnRecord {
    pub object_id: Id,
    pub column_id: Id,
    pub name: String,
    pub user_type_id: Id,
    pub system_type: Option<String>,
    pub max_length: i32,
    pub precision: u8,
    pub scale: u8,
    pub collation_name: Option<String>,
    pub is_nullable: bool,
    pub is_identity: bool,
    pub is_computed: bool,
    pub is_rowguidcol: bool,
    pub is_sparse: bool,
    pub is_column_set: bool,
    pub is_hidden: bool,
    pub is_masked: bool,
    pub is_filestream: bool,
    pub generated_always_type: u8,
    pub encryption_type: Option<i32>,
    pub xml_collection_id: Id,
    pub rule_object_id: Id,
    pub default_object_id: Id,
}

/// A default or a computed column. Its text is hidden from a login without `VIEW DEFINITION`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ExpressionRecord {
    pub object_id: Id,
    pub column_id: Id,
    pub name: String,
    pub definition: Option<String>,
    pub is_persisted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IndexRecord {
    pub object_id: Id,
    pub index_id: Id,
    pub name: String,
    pub index_type: u8,
    pub is_unique: bool,
    pub is_primary_key: bool,
    pub is_unique_constraint: bool,
    pub is_disabled: bool,
    pub ignore_dup_key: bool,
    pub fill_factor: u8,
    pub has_filter: bool,
    pub filter_definition: Option<String>,
}

impl IndexRecord {
    pub const CLUSTERED: u8 = 1;
    pub const NONCLUSTERED: u8 = 2;
    pub const CLUSTERED_COLUMNSTORE: u8 = 5;
    pub const COLUMNSTORE: u8 = 6;
    pub const HASH: u8 = 7;
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IndexColumnRecord {
    pub object_id: Id,
    pub index_id: Id,
    pub column_id: Id,
    pub key_ordinal: u8,
    pub is_descending_key: bool,
    pub is_included_column: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ForeignKeyRecord {
    pub object_id: Id,
    pub name: String,
    pub child_id: Id,
    pub parent_id: Id,
    pub is_disabled: bool,
    pub is_not_trusted: bool,
    pub is_not_for_replication: bool,
    pub on_delete: u8,
    pub on_update: u8,
}

#[derive(Deserialize)]
pub struct ForeignKeyColumnRecord {
    pub object_id: Id,
    pub child_column: Id,
    pub parent_column: Id,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckRecord {
    pub object_id: Id,
    pub name: String,
    pub definition: Option<String>,
    pub is_disabled: bool,
    pub is_not_trusted: bool,
    pub is_not_for_replication: bool,
}

#[derive(Deserialize)]
pub struct TriggerRecord {
    pub object_id: Id,
    pub parent_id: Id,
    pub name: String,
    pub is_disabled: bool,
}

/// A view, routine, trigger, synonym or security policy.
#[derive(Deserialize)]
pub struct ObjectRecord {
    pub object_id: Id,
    #[serde(flatten)]
    pub name: Name,
    pub object_type: String,
}

impl ObjectRecord {
    /// What `CREATE` calls it.
    pub fn word(&self) -> &'static str {
        match self.object_type.as_str() {
            "V" => "VIEW",
            "P" | "PC" => "PROCEDURE",
            "TR" | "TA" => "TRIGGER",
            "SN" => "SYNONYM",
            "SP" => "SECURITY POLICY",
            _ => "FUNCTION",
        }
    }

    /// As `view dbo.sales`.
    pub fn describe(&self) -> String {
        format!("{} {}", self.word().to_lowercase(), self.name.qualified())
    }
}

#[derive(Deserialize)]
pub struct SequenceRecord {
    #[serde(flatten)]
    pub name: Name,
    #[serde(flatten)]
    pub system: SystemType,
    pub is_cycling: bool,
    pub start_value: String,
    pub increment_value: String,
    pub minimum_value: String,
    pub maximum_value: String,
}
