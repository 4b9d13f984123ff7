-- What the server would keep from this login without saying so. Without VIEW DEFINITION a login
-- cannot see security policies, so it cannot rule them out: that is the row with no table.
SELECT CAST(NULL AS int) AS object_id, CAST(NULL AS nvarchar(300)) AS cause
WHERE COALESCE(HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION'), 0) = 0
UNION ALL
SELECT f.target_object_id, CONCAT(N'security policy ', p.name, N' filters the rows')
FROM sys.security_predicates AS f
JOIN sys.security_policies AS p ON p.object_id = f.object_id
WHERE p.is_enabled = 1 AND f.predicate_type = 0
UNION ALL
SELECT c.object_id, CONCAT(N'this login lacks UNMASK on column ', c.name)
FROM sys.columns AS c
WHERE c.is_masked = 1
    AND COALESCE(HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK'), 0) = 0
    AND COALESCE(HAS_PERMS_BY_NAME(
        QUOTENAME(OBJECT_SCHEMA_NAME(c.object_id)) + '.' + QUOTENAME(OBJECT_NAME(c.object_id)),
        'OBJECT', 'UNMASK', c.name, 'COLUMN'), 0) = 0;
