-- The catalogue, in one round trip. Each result fills one field of `Catalog`, in this order.
-- Only views that any user may read are used, and only the columns that SQL Server 2016 has.
-- Some names are cast because Babelfish would send them in a code page.

SELECT t.object_id, SCHEMA_NAME(t.schema_id) AS schema_name, CAST(t.name AS nvarchar(128)) AS name,
    t.temporal_type, t.history_table_id, t.is_external, t.is_memory_optimized
FROM sys.tables AS t
WHERE t.is_ms_shipped = 0;

SELECT p.object_id, CAST(SUM(p.rows) AS bigint) AS row_count, COUNT(*) AS partitions
FROM sys.partitions AS p
WHERE p.index_id IN (0, 1)
GROUP BY p.object_id;

SELECT t.user_type_id, SCHEMA_NAME(t.schema_id) AS schema_name, t.name, t.is_user_defined,
    t.is_assembly_type, t.is_table_type, t.is_nullable,
    COALESCE(TYPE_NAME(t.system_type_id), t.name) AS base_type, t.max_length, t.precision, t.scale
FROM sys.types AS t;

SELECT c.object_id, c.column_id, CAST(c.name AS nvarchar(128)) AS name, c.user_type_id,
    c.max_length, c.precision, c.scale, TYPE_NAME(c.system_type_id) AS system_type,
    c.collation_name, c.is_nullable, c.is_identity, c.is_computed, c.is_rowguidcol, c.is_sparse,
    c.is_column_set, c.is_hidden, c.is_masked, c.is_filestream, c.generated_always_type,
    c.encryption_type, c.xml_collection_id, c.rule_object_id, c.default_object_id
FROM sys.columns AS c
WHERE c.object_id IN (SELECT t.object_id FROM sys.tables AS t)
ORDER BY c.object_id, c.column_id;

SELECT d.parent_object_id AS object_id, d.parent_column_id AS column_id, d.name, d.definition
FROM sys.default_constraints AS d;

SELECT c.object_id, c.column_id, c.definition, c.is_persisted
FROM sys.computed_columns AS c;

SELECT i.object_id, i.name, i.index_id, i.type AS index_type, i.is_unique, i.is_primary_key,
    i.is_unique_constraint, i.is_disabled, i.ignore_dup_key, i.fill_factor, i.has_filter,
    i.filter_definition
FROM sys.indexes AS i
WHERE i.type > 0 AND i.is_hypothetical = 0;

SELECT c.object_id, c.index_id, c.column_id, c.key_ordinal, c.is_descending_key,
    c.is_included_column
FROM sys.index_columns AS c
ORDER BY c.key_ordinal, c.index_column_id;

SELECT k.object_id, k.name, k.parent_object_id AS child_id, k.referenced_object_id AS parent_id,
    k.is_disabled, k.is_not_trusted, k.is_not_for_replication,
    k.delete_referential_action AS on_delete, k.update_referential_action AS on_update
FROM sys.foreign_keys AS k;

SELECT c.constraint_object_id AS object_id, c.parent_column_id AS child_column,
    c.referenced_column_id AS parent_column
FROM sys.foreign_key_columns AS c
ORDER BY c.constraint_column_id;

SELECT c.parent_object_id AS object_id, c.name, c.definition, c.is_disabled, c.is_not_trusted,
    c.is_not_for_replication
FROM sys.check_constraints AS c;

SELECT t.object_id, t.parent_id, t.name, t.is_disabled
FROM sys.triggers AS t
WHERE t.parent_class = 1;

SELECT o.object_id, SCHEMA_NAME(o.schema_id) AS schema_name, o.name, RTRIM(o.type) AS object_type
FROM sys.objects AS o
WHERE o.is_ms_shipped = 0
    AND o.type IN ('V', 'FN', 'IF', 'TF', 'P', 'TR', 'SN', 'SP', 'FS', 'FT', 'PC', 'TA', 'AF')
ORDER BY o.object_id;

SELECT s.object_id, SCHEMA_NAME(s.schema_id) AS schema_name, s.name, s.is_cycling, s.precision,
    TYPE_NAME(s.system_type_id) AS base_type,
    CAST(s.start_value AS nvarchar(40)) AS start_value,
    CAST(s.increment AS nvarchar(40)) AS increment_value,
    CAST(s.minimum_value AS nvarchar(40)) AS minimum_value,
    CAST(s.maximum_value AS nvarchar(40)) AS maximum_value
FROM sys.sequences AS s;
