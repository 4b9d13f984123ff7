//! Throwaway databases, set up through each engine's command-line client, and their comparison.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::Arc,
};

use futures::TryStreamExt;
use subset_core::{Query, Rows, convert::admit};
use subset_drivers::{
    Column, CopyOptions, Database, Dialect, Spec, Table, Value, archive::Archive, connect,
    driver::Source, script::Script,
};
use tempfile::TempDir;
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    MySql,
    MariaDb,
    Sqlite,
}

impl Engine {
    pub const ALL: [Self; 4] = [Self::Postgres, Self::MySql, Self::MariaDb, Self::Sqlite];

    pub fn dialect(self) -> Dialect {
        match self {
            Self::Postgres => Dialect::Postgres,
            Self::MySql | Self::MariaDb => Dialect::MySql,
            Self::Sqlite => Dialect::Sqlite,
        }
    }

    fn server(self) -> Option<Url> {
        let variable = format!("SUBSET_TEST_{self:?}").to_uppercase();
        (self != Self::Sqlite).then(|| env::var(&variable).expect(&variable).parse().unwrap())
    }

    /// Runs the client on a file, with the flags that the manual gives.
    fn run_client(self, url: &Url, file: &Path) -> Output {
        let mut client;
        match self {
            Self::Postgres => {
                client = Command::new("psql");
                client.args(["-XAt", "-v", "ON_ERROR_STOP=1", url.as_str()]);
            }
            Self::MySql | Self::MariaDb => {
                client = Command::new("mysql");
                client.args([
                    "--no-defaults",
                    "--protocol=tcp",
                    "-h",
                    url.host_str().unwrap(),
                    "-u",
                    url.username(),
                ]);
                client.arg(format!("--port={}", url.port().unwrap_or(3306))).arg(&url.path()[1..]);
                client.envs(url.password().map(|password| ("MYSQL_PWD", password)));
            }
            Self::Sqlite => {
                client = Command::new("sqlite3");
                client.args(["-bail", url.path()]);
            }
        }
        client.stdin(fs::File::open(file).unwrap()).output().expect("the engine's client")
    }

    pub fn blank(self) -> Scratch {
        let folder = tempfile::Builder::new().prefix("subset_transfer_").tempdir().unwrap();
        let name = folder.path().file_name().unwrap().to_str().unwrap().to_lowercase();
        let mut url = self.server().unwrap_or_else(|| "sqlite:/".parse().unwrap());
        url.set_path(
            if self == Self::Sqlite {
                folder.path().join("test.db").display().to_string()
            } else {
                name.clone()
            }
            .as_str(),
        );
        let scratch =
            Scratch { engine: self, database: connect(url.as_str()).unwrap(), url, name, folder };
        if let Some(created) = scratch.administer("CREATE") {
            assert!(created.status.success(), "{}", String::from_utf8_lossy(&created.stderr));
        }
        scratch
    }

    pub fn with(self, sql: impl AsRef<[u8]>) -> Scratch {
        let scratch = self.blank();
        scratch.execute(sql);
        scratch
    }
}

pub struct Scratch {
    pub engine: Engine,
    pub database: Arc<dyn Database>,
    name: String,
    url: Url,
    folder: TempDir,
}

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn administer(&self, verb: &str) -> Option<Output> {
        let file = self.path("administer.sql");
        fs::write(&file, format!("{verb} DATABASE {};", self.name)).ok()?;
        Some(self.engine.run_client(&self.engine.server()?, &file))
    }

    /// Runs statements, and returns the last line that the client printed.
    pub fn execute(&self, sql: impl AsRef<[u8]>) -> String {
        fs::write(self.path("statements.sql"), sql).unwrap();
        self.load(&self.path("statements.sql"))
    }

    /// The number of rows that `SELECT ... FROM rows` finds.
    pub fn count(&self, rows: &str) -> u64 {
        self.execute(format!("SELECT count(*) FROM {rows};")).parse().unwrap()
    }

    pub fn load(&self, file: &Path) -> String {
        let output = self.engine.run_client(&self.url, file);
        assert!(
            output.status.success(),
            "{:?}: {:.600}",
            self.engine,
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default().to_owned()
    }

    /// Loads a file that the client must refuse, and returns its complaint.
    pub fn refuse(&self, file: &Path) -> String {
        let output = self.engine.run_client(&self.url, file);
        assert!(!output.status.success(), "{:?} loaded it", self.engine);
        String::from_utf8_lossy(&output.stderr).into_owned()
    }

    /// Copies everything into new databases of `engine` by each of the three ways, and compares.
    pub async fn assert_transfers_to(&self, engine: Engine) {
        let [direct, archived, scripted] = [(); 3].map(|()| engine.blank());
        copy(&*self.database, &*direct.database).await;
        let archive = Archive::new(archived.path("archive"));
        copy(&*self.database, &archive).await;
        copy(&archive, &*archived.database).await;
        copy(&*self.database, &Script::new(scripted.path("script.sql"), engine.dialect())).await;
        scripted.load(&scripted.path("script.sql"));
        for (way, target) in
            [("directly", direct), ("by archive", archived), ("by script", scripted)]
        {
            self.assert_same_rows(&target, way).await;
        }
    }

    /// Checks that `other` has these tables, with values that convert back to these.
    pub async fn assert_same_rows(&self, other: &Self, way: &str) {
        let (ours, theirs) =
            (self.database.source().await.unwrap(), other.database.source().await.unwrap());
        let (schema, other_schema) = (ours.schema().await.unwrap(), theirs.schema().await.unwrap());
        let route = format!("{:?} to {:?} {way}", self.engine, other.engine);
        assert_eq!(other_schema.references.len(), schema.references.len(), "{route}");
        for table in &schema.tables {
            let expected = self.lines(&read(&*ours, table).await, &table.columns);
            let found = self.lines(
                &read(&*theirs, other_schema.find(&table.name.name).unwrap()).await,
                &table.columns,
            );
            assert_eq!(found.len(), expected.len(), "{route}: {}", table.name);
            for (found, expected) in found.iter().zip(&expected) {
                assert_eq!(found, expected, "{route}: {}", table.name);
            }
        }
    }

    /// The rows as sorted text, in the form that these columns of this database take.
    fn lines(&self, batches: &[Rows], columns: &[Column]) -> Vec<String> {
        let cell = |(value, (from, to)): (Value<'_>, (&Column, &Column))| {
            let value =
                admit(value.clone(), &from.kind, to, self.engine.dialect()).unwrap_or(value);
            match value {
                // SQLite has no one storage class for a decimal.
                Value::Text(digits) if to.kind.is_exact_number() && digits.contains('.') => {
                    format!("{} ", digits.trim_end_matches('0').trim_end_matches('.'))
                }
                other if to.kind.is_exact_number() => format!("{other} "),
                other => format!("{other:?} "),
            }
        };
        let rows = batches
            .iter()
            .flat_map(|rows| rows.iter().map(|row| row.zip(rows.columns().iter().zip(columns))));
        let mut lines: Vec<String> = rows.map(|row| row.map(cell).collect()).collect();
        lines.sort();
        lines
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.administer("DROP");
    }
}

async fn read(source: &dyn Source, table: &Table) -> Vec<Rows> {
    let dialect = source.dialect().unwrap();
    let columns: Vec<_> = table.columns.iter().map(|column| dialect.readable(column)).collect();
    let sql = format!("SELECT {} FROM {}", columns.join(", "), dialect.own_rows(table));
    source.query(Query::new(sql, table.columns.clone())).try_collect().await.unwrap()
}

pub async fn copy(from: &dyn Database, to: &dyn Database) {
    if let Err(error) = subset_drivers::copy(from, to, &Spec::new(), &CopyOptions::new()).await {
        panic!("{} to {}: {error}", from.describe(), to.describe());
    }
}
