//! Where throwaway databases live, and how each engine makes and removes one.

mod templates;

use std::{
    env, fmt, fs,
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    process,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::TryStreamExt;
use subset_core::{Column, Dialect, Kind, Query, Rows};
use subset_executor::{Database, Error, Result};
use url::Url;

/// A database server on which tests may create databases, or a folder for SQLite files.
#[derive(Clone)]
pub struct Server {
    dialect: Dialect,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Folder(PathBuf),
    /// The URL of an existing database, from which the others are created.
    Network(Url),
}

impl Server {
    /// SQLite files in a folder under the system's temporary one.
    pub fn sqlite() -> Self {
        Self { dialect: Dialect::Sqlite, place: Place::Folder(own_folder()) }
    }

    /// The server of a `postgres://`, `mysql://` or `sqlserver://` URL whose role may create
    /// databases, or the folder of `sqlite:FOLDER`. Nothing is written to the database it names.
    ///
    /// # Errors
    ///
    /// [`Error::Url`] for any other text.
    pub fn from_url(url: &str) -> Result<Self> {
        if let Some(folder) = url.strip_prefix("sqlite:") {
            let folder = std::path::absolute(folder).map_err(file_error(Path::new(folder)))?;
            return Ok(Self { dialect: Dialect::Sqlite, place: Place::Folder(folder) });
        }
        let invalid = |problem: &dyn fmt::Display| Error::Url {
            problem: format!(
                "{problem}; a test server is postgres://, mysql://, sqlserver:// or sqlite:FOLDER"
            ),
        };
        let url = Url::parse(url).map_err(|error| invalid(&error))?;
        let dialect = match url.scheme() {
            "postgres" | "postgresql" => Dialect::Postgres,
            "mysql" | "mariadb" => Dialect::MySql,
            "sqlserver" | "mssql" => Dialect::SqlServer,
            _ => return Err(invalid(&"unknown scheme")),
        };
        Ok(Self { dialect, place: Place::Network(url) })
    }

    /// The server whose [URL](Self::from_url) is in an environment variable.
    ///
    /// # Errors
    ///
    /// [`Error::Url`] if the variable is not set or holds no such URL.
    pub fn from_env(variable: &str) -> Result<Self> {
        let url = env::var(variable).map_err(|_| Error::Url {
            problem: format!("{variable} is not set; give it the URL of a server for tests"),
        })?;
        Self::from_url(&url)
    }

    /// The server's dialect.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The URL of the database with this name.
    pub(crate) fn url(&self, name: &str) -> String {
        match &self.place {
            Place::Folder(folder) => format!("sqlite:{}", file(folder, name).display()),
            Place::Network(server) => {
                let mut url = server.clone();
                url.set_path(&format!("/{name}"));
                // A parameter that names a database would outrank the path.
                let names_none = |pair: &&str| {
                    let key = pair.split('=').next().unwrap_or(pair).to_lowercase();
                    !["dbname", "database", "databasename"].contains(&key.as_str())
                };
                let query = server.query().map(|query| query.split('&').filter(names_none));
                url.set_query(query.map(|pairs| pairs.collect::<Vec<_>>().join("&")).as_deref());
                url.into()
            }
        }
    }

    pub(crate) fn connect(&self, name: &str) -> Result<Arc<dyn Database>> {
        subset_drivers::connect(&self.url(name))
    }

    pub(crate) async fn create(&self, name: &str) -> Result<()> {
        match &self.place {
            Place::Folder(folder) => {
                fs::create_dir_all(folder).map_err(file_error(folder))?;
                let path = file(folder, name);
                fs::File::create_new(&path).map(drop).map_err(file_error(&path))
            }
            Place::Network(_) => {
                let create = format!("CREATE DATABASE {name}");
                // SQL Server refuses while another creation holds its `model` database.
                let mut retries = if self.dialect == Dialect::SqlServer { 10 } else { 0 };
                while let Err(error) = self.administer(&create).await {
                    if retries == 0 || !matches!(error, Error::Database { .. }) {
                        return Err(error);
                    }
                    retries -= 1;
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
                if self.dialect == Dialect::SqlServer {
                    let snapshots = format!(
                        "IF (SELECT snapshot_isolation_state FROM sys.databases WHERE name = '{name}') <> 1
                         EXEC('ALTER DATABASE {name} SET ALLOW_SNAPSHOT_ISOLATION ON')"
                    );
                    self.administer(&snapshots).await?;
                }
                Ok(())
            }
        }
    }

    /// Removes a database, whoever is still connected to it.
    pub(crate) async fn remove(&self, name: &str) -> Result<()> {
        let Place::Folder(folder) = &self.place else {
            let drop = format!("DROP DATABASE IF EXISTS {name}");
            let at_once = match self.dialect {
                Dialect::Postgres => return self.administer(&format!("{drop} WITH (FORCE)")).await,
                Dialect::MySql => format!("SET lock_wait_timeout = 1; {drop}"),
                _ => drop.clone(),
            };
            if self.administer(&at_once).await.is_ok() {
                return Ok(());
            }
            self.disconnect(name).await?;
            return self.administer(&drop).await;
        };
        for extension in ["db", "db-wal", "db-shm", "db-journal"] {
            let path = file(folder, name).with_extension(extension);
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                outcome => outcome.map_err(file_error(&path))?,
            }
        }
        Ok(())
    }

    /// Ends every connection to a database.
    async fn disconnect(&self, name: &str) -> Result<()> {
        let commands = match self.dialect {
            Dialect::Postgres => format!(
                "SELECT format('SELECT pg_terminate_backend(%s)', pid) FROM pg_stat_activity WHERE datname = '{name}'"
            ),
            Dialect::MySql => format!(
                "SELECT CONCAT('KILL ', id) FROM information_schema.processlist WHERE db = '{name}'"
            ),
            _ => format!(
                "SELECT CONCAT(N'KILL ', spid) FROM sys.sysprocesses WHERE dbid = DB_ID('{name}')"
            ),
        };
        for command in self.ask(&commands).await? {
            // The connection may have ended by itself.
            let _ = self.administer(&command).await;
        }
        Ok(())
    }

    /// The answers to a query about the server, which has one column of text.
    async fn ask(&self, sql: &str) -> Result<Vec<String>> {
        let Place::Network(url) = &self.place else { return Ok(Vec::new()) };
        let session = subset_drivers::connect(url.as_str())?.source().await?;
        let query = Query::new(sql, [Column::new("answer", Kind::TEXT)]);
        let batches: Vec<_> = session.query(query).try_collect().await?;
        Ok(batches.iter().flat_map(Rows::iter).flatten().map(|value| value.to_string()).collect())
    }

    pub(crate) async fn execute(&self, name: &str, sql: &str) -> Result<()> {
        self.execute_at(&self.url(name), sql).await
    }

    /// Runs statements about the server as a whole. A folder takes none.
    pub(crate) async fn administer(&self, sql: &str) -> Result<()> {
        match &self.place {
            Place::Network(url) => self.execute_at(url.as_str(), sql).await,
            Place::Folder(_) => Ok(()),
        }
    }

    #[allow(unused_variables, reason = "a build may have no engine")]
    async fn execute_at(&self, url: &str, sql: &str) -> Result<()> {
        match self.dialect {
            #[cfg(feature = "postgres")]
            Dialect::Postgres => {
                subset_drivers::postgres::Postgres::from_url(url)?.execute_script(sql).await
            }
            #[cfg(feature = "mysql")]
            Dialect::MySql => {
                subset_drivers::mysql::MySql::from_url(url)?.execute_script(sql).await
            }
            #[cfg(feature = "sqlserver")]
            Dialect::SqlServer => {
                subset_drivers::sqlserver::SqlServer::from_url(url)?.execute_script(sql).await
            }
            #[cfg(feature = "sqlite")]
            Dialect::Sqlite => {
                subset_drivers::sqlite::Sqlite::from_url(url)?.execute_script(sql).await
            }
            dialect => Err(Error::unsupported(
                format!("subset-testkit was built without {dialect}"),
                "turn on that engine's feature",
            )),
        }
    }
}

/// Shows no URL, which may hold a password.
impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").field("dialect", &self.dialect).finish_non_exhaustive()
    }
}

/// A database name that no other thread, process or machine will pick. It needs no quotes.
pub(crate) fn unique_name() -> String {
    format!("subset_test_{:016x}", RandomState::new().hash_one((process::id(), SystemTime::now())))
}

/// A temporary folder for each user of the machine, since none can write to another's.
pub(crate) fn own_folder() -> PathBuf {
    let user = env::var("USER").or_else(|_| env::var("USERNAME")).unwrap_or_default();
    env::temp_dir().join(format!("subset-testkit-{user}"))
}

fn file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.db"))
}

pub(crate) fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::File { place: path.display().to_string(), problem: error.to_string() }
}
