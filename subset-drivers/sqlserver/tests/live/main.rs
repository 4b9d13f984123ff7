//! What is particular to SQL Server, on a live server. The conformance suite covers the rest.

mod faults;

use std::sync::atomic::{AtomicU32, Ordering};

use futures::TryStreamExt;
use subset_core::{Column, Dialect, Enforcement, Kind, Query, Schema, Spec};
use subset_executor::{CopyOptions, Database, Error, Existing, Report, copy};
use subset_sqlserver::SqlServer;

const SQL: Dialect = Dialect::SqlServer;

fn server() -> SqlServer {
    server_with("")
}

/// With more settings, as `name=value&…`, which override the URL's own.
fn server_with(settings: &str) -> SqlServer {
    let url = std::env::var("SUBSET_TEST_SQLSERVER").expect("SUBSET_TEST_SQLSERVER is not set");
    let separator = if url.contains('?') { '&' } else { '?' };
    SqlServer::from_url(&format!("{url}{separator}{settings}")).unwrap()
}

/// A database of the test's own. A failed test leaves it for inspection.
struct Scratch {
    name: String,
    database: SqlServer,
}

impl Scratch {
    async fn new(script: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let name = format!("subset_live_{}_{number}", std::process::id());
        let create = format!(
            "CREATE DATABASE {name}\nGO
            IF (SELECT snapshot_isolation_state FROM sys.databases WHERE name = '{name}') <> 1
                EXEC('ALTER DATABASE {name} SET ALLOW_SNAPSHOT_ISOLATION ON')"
        );
        server().execute_script(&create).await.unwrap();
        let database = server().with_database(&name);
        database.execute_script(script).await.unwrap();
        Self { name, database }
    }

    async fn copy_to(&self, target: &Self, existing: Existing) -> Result<Report, Error> {
        let options = CopyOptions::new().existing(existing);
        copy(&self.database, &target.database, &Spec::default(), &options).await
    }

    async fn schema(&self) -> Schema {
        self.database.source().await.unwrap().schema().await.unwrap()
    }

    /// Each row as its values between bars.
    async fn query(&self, query: Query) -> Vec<String> {
        let source = self.database.source().await.unwrap();
        let batches: Vec<_> = source.query(query).try_collect().await.unwrap();
        let rows = batches.iter().flat_map(|rows| rows.iter());
        rows.map(|row| row.map(|value| value.to_string()).collect::<Vec<_>>().join("|")).collect()
    }

    async fn value(&self, sql: &str) -> String {
        self.query(Query::new(sql, [Column::new("value", Kind::Any)])).await.concat()
    }

    /// The stored columns of every table, sorted.
    async fn contents(&self) -> Vec<String> {
        let mut contents = Vec::new();
        for mut table in self.schema().await.tables {
            table.columns.retain(Column::is_writable);
            let list: Vec<_> = table.columns.iter().map(|column| SQL.readable(column)).collect();
            let sql = format!("SELECT {} FROM {}", list.join(", "), SQL.quote_table(&table.name));
            contents.extend(self.query(Query::new(sql, table.columns)).await);
        }
        contents.sort();
        contents
    }
}

async fn remove(databases: impl IntoIterator<Item = Scratch>) {
    for Scratch { name, .. } in databases {
        // The server may not have noticed yet that the last session has gone.
        let sql = format!("DROP DATABASE {name}");
        let mut tries = 0..50;
        while let Err(error) = server().execute_script(&sql).await {
            assert!(tries.next().is_some(), "{error}");
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_keeps_every_type_exactly() {
    let source = Scratch::new(include_str!("types.sql")).await;
    let expected = source.contents().await;
    for row in [
        "10|true|255|32767|9223372036854775807|9999999999999999999999999999.9999999999|999.99|\
         922337203685477.5807|214748.3647|3.3999999521443642e38|1.7976931348623157e308",
        "00112233-4455-6677-8899-aabbccddeeff|0001-01-01|00:00:00|1753-01-01 00:00:00.003|\
         1900-01-01 00:00:00|0001-01-01 00:00:00|2024-01-01 00:00:00.5+05:45",
        "1|a   |é€ |漢   |😀 '\\ |é|漢|old|漢|<a b=\"1\">é</a>|555|\\x010203|\\x00ff|\\x00",
        "3|numeric:-1.50",
    ] {
        let short: Vec<_> = expected.iter().filter(|row| row.len() < 300).collect();
        assert!(short.iter().any(|found| *found == row), "{row} is not in {short:#?}");
    }

    let target = Scratch::new("").await;
    let spoil =
        "UPDATE numbers SET cash = 1, wide = 1; UPDATE moments SET old = NULL, instant = NULL;
        UPDATE texts SET latin = 'x', document = NULL, long_wide = N'x', bytes = 0x01";
    for existing in [Existing::Fail, Existing::Replace, Existing::Update] {
        source.copy_to(&target, existing).await.unwrap();
        let found = target.contents().await;
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            assert!(found == expected, "{existing:?}:\n{found:.300}\n{expected:.300}");
        }
        target.database.execute_script(spoil).await.unwrap();
    }
    let columns = |schema: Schema| {
        schema.tables.into_iter().flat_map(|table| table.columns).collect::<Vec<_>>()
    };
    assert_eq!(columns(target.schema().await), columns(source.schema().await));
    target.database.execute_script("INSERT numbers (small) VALUES (4)").await.unwrap();
    assert_eq!(target.value("SELECT id FROM numbers WHERE doubled = 8").await, "25");
    remove([source, target]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_loads_a_required_cycle_with_triggers_held_off() {
    let tables = "CREATE TABLE stores (id int IDENTITY PRIMARY KEY, manager int NOT NULL);
        CREATE TABLE staff (id int IDENTITY PRIMARY KEY, store int NOT NULL, note varchar(9));";
    let rules = "ALTER TABLE stores ADD CONSTRAINT managed FOREIGN KEY (manager) REFERENCES staff (id);
        ALTER TABLE staff ADD CONSTRAINT employed FOREIGN KEY (store) REFERENCES stores (id) ON DELETE CASCADE;
        GO
        CREATE TRIGGER stamp ON staff AFTER INSERT AS UPDATE staff SET note = 'stamped'
        GO
        CREATE VIEW notes AS SELECT note FROM staff";
    let rows = "INSERT stores VALUES (1); INSERT staff VALUES (1, 'kept');";
    let source = Scratch::new(&format!("{tables}{rows}{rules}")).await;
    for script in [String::new(), format!("{tables}{rules}")] {
        let target = Scratch::new(&script).await;
        for existing in [Existing::Fail, Existing::Replace] {
            source.copy_to(&target, existing).await.unwrap();
            assert_eq!(target.contents().await, ["1|1", "1|1|kept"]);
        }
        let references = target.schema().await.references;
        assert_eq!(references, source.schema().await.references);
        assert!(references.iter().all(|key| key.enforcement == Enforcement::Trusted));
        target.database.execute_script("INSERT staff VALUES (1, NULL)").await.unwrap();
        assert_eq!(target.value("SELECT COUNT(*) FROM notes WHERE note = 'stamped'").await, "2");
        remove([target]).await;
    }
    remove([source]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_passes_the_limits_on_parameters_and_rows() {
    let names: Vec<_> =
        (0..300).map(|number| format!("c{number} int NOT NULL DEFAULT {number}")).collect();
    let source = Scratch::new(&format!(
        "CREATE TABLE wide (id int PRIMARY KEY, body nvarchar(max), {});
        WITH digits AS (SELECT n FROM (VALUES (0), (1), (2), (3), (4), (5)) AS v (n))
        INSERT wide (id) SELECT a.n * 216 + b.n * 36 + c.n * 6 + d.n FROM digits a, digits b, digits c, digits d;
        UPDATE wide SET body = REPLICATE(CAST(N'x' AS nvarchar(max)), 33000) WHERE id < 30",
        names.join(", ")
    ))
    .await;
    let target = Scratch::new("").await;
    source.copy_to(&target, Existing::Fail).await.unwrap();
    let found = target.contents().await;
    assert!(found.len() == 1296 && found == source.contents().await);
    remove([source, target]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_never_stores_a_question_mark_for_a_character() {
    let table = |text: &str| format!("CREATE TABLE names (id int PRIMARY KEY, name {text});");
    let source =
        Scratch::new(&(table("nvarchar(9)") + "INSERT names VALUES (1, N'é'), (7, N'漢')")).await;
    let target = Scratch::new(&table("varchar(9) COLLATE Latin1_General_CI_AS")).await;
    match source.copy_to(&target, Existing::Fail).await {
        Err(Error::Value { column, key, .. }) => {
            assert_eq!((&*column, &*key), ("name", "id = 7"));
            assert!(target.contents().await.is_empty());
        }
        // Babelfish keeps any character in a varchar.
        Ok(_) => assert_eq!(target.contents().await, ["1|é", "7|漢"]),
        Err(other) => panic!("{other}"),
    }
    remove([source, target]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_names_a_database_that_it_cannot_open() {
    let error = server().with_database("subset_no_such").source().await.err().unwrap();
    assert!(matches!(error, Error::Connection { .. }), "{error}");
    assert!(error.to_string().contains("subset_no_such"), "{error}");
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER and SUBSET_TEST_DATASETS"]
async fn live_sqlserver_subsets_the_chinook_dataset() {
    let folder = std::env::var("SUBSET_TEST_DATASETS").expect("SUBSET_TEST_DATASETS is not set");
    let file = format!("{folder}/chinook/sqlserver.sql.gz");
    let unzipped = std::process::Command::new("gzip").args(["-dc", &file]).output().unwrap();
    let script = String::from_utf8(unzipped.stdout).unwrap();
    // The lines before this drop and create a database of a fixed name.
    let source = Scratch::new(&script[script.find("CREATE TABLE").unwrap()..]).await;
    let target = Scratch::new("").await;
    source.copy_to(&target, Existing::Fail).await.unwrap();
    let copied = target.contents().await;
    assert!(copied.len() == 15_607 && copied == source.contents().await);

    let tables = ["Employee", "Customer", "Invoice", "InvoiceLine", "Track", "Album", "Artist"];
    let counts = tables.map(|table| format!("(SELECT COUNT(*) FROM {table})"));
    let counts = Query::integers(format!("SELECT {}", counts.join(", ")), tables.len());
    for (mode, expected) in
        [("top-down", "1|21|146|796|3503|347|275"), ("related", "3|21|146|796|761|250|138")]
    {
        let toml = format!("mode = '{mode}'\ntables.employee.where = 'EmployeeId = 3'");
        let spec = Spec::from_toml(&toml, "spec.toml").unwrap();
        let options = CopyOptions::new().existing(Existing::Replace);
        copy(&source.database, &target.database, &spec, &options).await.unwrap();
        assert_eq!(target.query(counts.clone()).await, [expected]);
    }
    remove([source, target]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_follows_few_and_many_keys_of_each_type() {
    let keys = [
        ("tinyint", "n"),
        ("varchar(9)", "CONCAT(N'é\"', n)"),
        ("char(9)", "CONCAT('a', n)"),
        ("nvarchar(9)", "CONCAT(N'漢''', n)"),
        ("decimal(20,2)", "n + 100000000000000000.25"),
        ("money", "n + 900000000000000.0001"),
        ("datetime", "DATEADD(day, n, CAST('2024-01-01T00:00:00.003' AS datetime))"),
        ("date", "DATEADD(day, n, CAST('2024-01-01' AS date))"),
        ("datetimeoffset(3)", "CONCAT(1900 + n, '-01-01T00:00:00.5+05:45')"),
        ("uniqueidentifier", "NEWID()"),
        ("varbinary(4)", "CAST(n AS binary(4))"),
    ];
    let numbers: Vec<_> = (0..100).map(|number| format!("({number})")).collect();
    let mut script = format!(
        "CREATE TABLE roots (n int PRIMARY KEY); INSERT roots VALUES {};",
        numbers.join(", ")
    );
    for (number, (sort, value)) in keys.iter().enumerate() {
        script += &format!(
            "CREATE TABLE parent{number} (id {sort} PRIMARY KEY, n int NOT NULL REFERENCES roots);
            CREATE TABLE child{number} (id {sort} NOT NULL REFERENCES parent{number});
            INSERT parent{number} SELECT CAST({value} AS {sort}), n FROM roots;
            INSERT child{number} SELECT id FROM parent{number};"
        );
    }
    let (source, target) = (Scratch::new(&script).await, Scratch::new("").await);
    for count in [3, 70] {
        let spec = Spec::from_toml(&format!("tables.roots.where = 'n < {count}'"), "spec").unwrap();
        let options = CopyOptions::new().existing(Existing::Replace);
        let report = copy(&source.database, &target.database, &spec, &options).await.unwrap();
        assert_eq!(report.tables.len(), 1 + 2 * keys.len());
        for table in report.tables {
            assert_eq!(table.rows, count, "{}", table.table);
        }
    }
    remove([source, target]).await;
}
