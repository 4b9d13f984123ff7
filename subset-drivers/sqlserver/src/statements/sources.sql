-- What only a definition needs, beyond the catalogue.

SELECT m.object_id, m.definition, m.uses_ansi_nulls, m.uses_quoted_identifier
FROM sys.sql_modules AS m;

SELECT t.object_id,
    CAST(IDENT_SEED(QUOTENAME(SCHEMA_NAME(t.schema_id)) + '.' + QUOTENAME(t.name)) AS nvarchar(40)) AS seed,
    CAST(IDENT_INCR(QUOTENAME(SCHEMA_NAME(t.schema_id)) + '.' + QUOTENAME(t.name)) AS nvarchar(40)) AS step
FROM sys.tables AS t
WHERE t.object_id IN (SELECT c.object_id FROM sys.columns AS c WHERE c.is_identity = 1);
