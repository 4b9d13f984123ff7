//! Databases that are kept to be cloned, on the engines that can clone one.

use std::{fs, io};

use subset_core::Dialect;
use subset_executor::Result;

use super::{Place, Server, file, file_error};

impl Server {
    pub(crate) fn has_templates(&self) -> bool {
        matches!(self.dialect, Dialect::Postgres | Dialect::Sqlite)
    }

    pub(crate) async fn clone_template(&self, template: &str, name: &str) -> Result<()> {
        let Place::Folder(folder) = &self.place else {
            return self.administer(&format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        };
        let path = file(folder, name);
        fs::copy(file(folder, template), &path).map(drop).map_err(file_error(&path))
    }

    /// Turns a finished database into a template, in one step, so that none is seen half built.
    pub(crate) async fn publish_template(&self, name: &str, template: &str) -> Result<()> {
        let Place::Folder(folder) = &self.place else {
            // PostgreSQL neither renames nor clones a database that has a connection.
            self.administer(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await?;
            self.disconnect(name).await?;
            return self.administer(&format!("ALTER DATABASE {name} RENAME TO {template}")).await;
        };
        self.execute(name, "PRAGMA wal_checkpoint(TRUNCATE)").await?;
        let path = file(folder, template);
        fs::rename(file(folder, name), &path).map_err(file_error(&path))
    }

    /// The templates whose names start with `prefix`.
    pub(crate) async fn templates(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = match &self.place {
            Place::Network(_) => self.ask("SELECT datname::text FROM pg_database").await?,
            Place::Folder(folder) => {
                let files = fs::create_dir_all(folder)
                    .and_then(|()| fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>())
                    .map_err(file_error(folder))?;
                let name = |file: &fs::DirEntry| {
                    file.file_name().to_str()?.strip_suffix(".db").map(str::to_owned)
                };
                files.iter().filter_map(name).collect()
            }
        };
        names.retain(|name| name.starts_with(prefix));
        Ok(names)
    }
}
