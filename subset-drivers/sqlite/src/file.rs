//! A database file, named by a path or a URL.

use std::path::{Path, PathBuf};

use subset_executor::{
    Database, Error, Result,
    driver::{Source, Target, async_trait},
};

use crate::{link::Link, session::SqliteSession, worker::Worker};

/// A SQLite file.
///
/// As a source it is opened read-only. As a target it is created if it is missing, and removed
/// again if the run then fails.
#[derive(Clone, Debug)]
pub struct Sqlite {
    path: PathBuf,
    read_only: bool,
}

impl Sqlite {
    /// The file at `path`, which is not opened yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), read_only: false }
    }

    /// Reads `sqlite:PATH` or `sqlite://PATH`. The path is taken as it is, except for a leading `~/`
    /// and for the `?mode=` and `?cache=` parameters that sqlx users have.
    ///
    /// # Errors
    ///
    /// [`Error::Url`] if it names no file.
    pub fn from_url(url: &str) -> Result<Self> {
        let invalid = |problem: &str| Error::Url { problem: format!("{problem}; use sqlite:PATH") };
        let rest = match url.trim().split_once(':') {
            Some((scheme, rest))
                if ["sqlite", "sqlite3"].iter().any(|name| scheme.eq_ignore_ascii_case(name)) =>
            {
                rest.strip_prefix("//").unwrap_or(rest)
            }
            _ => return Err(invalid("it does not start with sqlite:")),
        };
        let (path, parameters) =
            rest.rsplit_once('?').filter(|(_, query)| query.contains('=')).unwrap_or((rest, ""));
        let mut read_only = false;
        for parameter in parameters.split_terminator('&') {
            match parameter {
                "mode=ro" => read_only = true,
                "mode=rw" | "mode=rwc" | "cache=shared" | "cache=private" => {}
                _ => {
                    let name = parameter.split('=').next().unwrap_or_default();
                    return Err(invalid(&format!(
                        "the parameter `{name}` is not supported as given"
                    )));
                }
            }
        }
        let path = match (path, path.strip_prefix("~/").zip(std::env::home_dir())) {
            ("", _) => return Err(invalid("it names no file")),
            (":memory:", _) => return Err(invalid("a database in memory would end with the run")),
            (_, Some((below, home))) => home.join(below),
            (_, None) => path.into(),
        };
        Ok(Self { path, read_only })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs statements one after another, each in its own transaction unless the script opens one.
    /// It creates the file if it is missing. Foreign keys are not enforced unless the script turns
    /// them on, as in the `sqlite3` shell.
    ///
    /// # Errors
    ///
    /// The first statement that fails ends the script.
    pub async fn execute_script(&self, sql: &str) -> Result<()> {
        let (path, sql) = (self.writable_path()?, sql.to_owned());
        let worker = Worker::start(move || Link::create(&path)).await?;
        worker.call("running a script", move |link| Ok(link.execute_batch(&sql)?)).await
    }

    fn writable_path(&self) -> Result<PathBuf> {
        if self.read_only {
            return Err(Error::Url {
                problem: format!("{} has mode=ro; remove that to write to it", self.describe()),
            });
        }
        Ok(self.path.clone())
    }
}

#[async_trait]
impl Database for Sqlite {
    fn describe(&self) -> String {
        format!("sqlite:{}", self.path.display())
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        let path = self.path.clone();
        SqliteSession::source(Worker::start(move || Link::read(&path)).await?).await
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        let path = self.writable_path()?;
        Ok(Box::new(SqliteSession { worker: Worker::start(move || Link::write(&path)).await? }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_name_files() {
        for (url, path) in [
            ("sqlite:a.db", "a.db"),
            ("sqlite://data/a b.db", "data/a b.db"),
            ("SQLite:///tmp/100%.db\n", "/tmp/100%.db"),
            ("sqlite:a.db?mode=rwc&cache=shared", "a.db"),
            ("sqlite:why?.db", "why?.db"),
        ] {
            assert_eq!(Sqlite::from_url(url).unwrap().path(), Path::new(path));
        }
        for url in ["a.db", "sqlite:", "sqlite::memory:", "sqlite:a?mode=memory", "sqlite:a?key=x"]
        {
            assert!(matches!(Sqlite::from_url(url), Err(Error::Url { .. })), "{url}");
        }
    }
}
