-- Which server and database this is. tempdb is made anew at each start, so its date tells apart two
-- servers of one name. A restored backup and a replica keep the broker's id.
SELECT
    CONCAT(
        CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)), N'/',
        (SELECT CONVERT(varchar(30), t.create_date, 121) FROM sys.databases AS t WHERE t.name = 'tempdb'), N'/',
        CONVERT(varchar(30), d.create_date, 121), N'/', d.name
    ) AS instance,
    d.name AS database_name,
    SCHEMA_NAME() AS default_schema,
    d.service_broker_guid,
    d.group_database_id,
    CAST(CASE WHEN d.snapshot_isolation_state = 1 THEN 1 ELSE 0 END AS bit) AS allows_snapshots,
    CAST(CASE WHEN CAST(DATABASEPROPERTYEX(d.name, 'Updateability') AS nvarchar(20)) = N'READ_ONLY' THEN 1 ELSE 0 END AS bit) AS is_read_only,
    CAST(CASE WHEN @@VERSION LIKE N'Babelfish%' THEN 1 ELSE 0 END AS bit) AS is_babelfish
FROM sys.databases AS d
WHERE d.name = DB_NAME();
