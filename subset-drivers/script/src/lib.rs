//! Plain SQL scripts as a target of subset: a file that `psql`, `mysql`, `sqlite3` or `sqlcmd` loads.
//! Runs need a Tokio runtime.
//!
//! ```
//! use subset_core::Dialect;
//! use subset_executor::Database;
//! use subset_script::Script;
//!
//! let script = Script::new("seed.sql", Dialect::Postgres).rows_only();
//! assert_eq!(script.describe(), "sql:seed.sql?dialect=postgres&only=rows");
//! ```

mod file;
mod literal;
mod statements;
mod target;

use std::path::PathBuf;

use async_trait::async_trait;
use subset_core::Dialect;
use subset_executor::{
    Database, Error, Result,
    driver::{Source, Target},
};

const DIALECTS: [(&str, Dialect); 7] = [
    ("postgres", Dialect::Postgres),
    ("mysql", Dialect::MySql),
    ("sqlserver", Dialect::SqlServer),
    ("sqlite", Dialect::Sqlite),
    ("postgresql", Dialect::Postgres),
    ("mariadb", Dialect::MySql),
    ("mssql", Dialect::SqlServer),
];

/// A SQL script to be written.
#[derive(Clone, Debug)]
pub struct Script {
    path: PathBuf,
    dialect: Dialect,
    creates_tables: bool,
}

impl Script {
    /// A script that creates the tables and fills them.
    pub fn new(path: impl Into<PathBuf>, dialect: Dialect) -> Self {
        Self { path: path.into(), dialect, creates_tables: true }
    }

    /// Leaves out the DDL, for a database that has the tables already.
    #[must_use]
    pub fn rows_only(mut self) -> Self {
        self.creates_tables = false;
        self
    }

    /// Reads `sql:PATH?dialect=postgres`, `mysql`, `sqlserver` or `sqlite`, with `&only=rows` if wanted.
    ///
    /// # Errors
    ///
    /// [`Error::Url`].
    pub fn from_url(url: &str) -> Result<Self> {
        Self::parse(url).ok_or_else(|| Error::Url {
            problem: "write sql:PATH?dialect=postgres (or mysql, sqlserver, sqlite), and add &only=rows to leave out the DDL".to_owned(),
        })
    }

    fn parse(url: &str) -> Option<Self> {
        let (_, rest) =
            url.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("sql"))?;
        let (path, options) = rest.strip_prefix("//").unwrap_or(rest).rsplit_once('?')?;
        let (mut dialect, mut creates_tables) = (None, true);
        for option in options.split('&') {
            match option.split_once('=')? {
                ("dialect", name) => {
                    dialect =
                        Some(DIALECTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1)
                }
                ("only", "rows") => creates_tables = false,
                _ => return None,
            }
        }
        (!path.is_empty()).then_some(Self { path: path.into(), dialect: dialect?, creates_tables })
    }
}

#[async_trait]
impl Database for Script {
    fn describe(&self) -> String {
        let dialect = DIALECTS
            .iter()
            .find(|(_, dialect)| *dialect == self.dialect)
            .map_or("", |(name, _)| name);
        let only = if self.creates_tables { "" } else { "&only=rows" };
        format!("sql:{}?dialect={dialect}{only}", self.path.display())
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        Err(cannot_be_read())
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Ok(Box::new(target::ScriptTarget::new(self.clone())))
    }
}

fn cannot_be_read() -> Error {
    Error::unsupported("a SQL script can only be written", "load it into a database and use that")
}
