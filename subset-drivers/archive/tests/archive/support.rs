//! A scratch folder with databases and archives in it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use futures::TryStreamExt;
use subset_archive::Archive;
use subset_core::{Column, Kind, Query, Spec};
use subset_executor::{CopyOptions, Database, Existing, Result};
use subset_sqlite::Sqlite;
use tempfile::TempDir;

pub const SHOP: &str = "
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers);
    INSERT INTO customers VALUES (1, 'Jane'), (2, 'Omar');
    INSERT INTO orders VALUES (1, 2), (2, 1);";

pub const NOTES: &str =
    "CREATE TABLE notes (id INTEGER PRIMARY KEY); INSERT INTO notes VALUES (7);";

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub async fn database(&self, name: &str, script: &str) -> Sqlite {
        let database = Sqlite::new(self.path(name));
        database.execute_script(script).await.unwrap();
        database
    }

    pub fn archive(&self, name: &str) -> Archive {
        Archive::new(self.path(name))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, hidden ones too.
    pub fn names(&self, folder: &str) -> Vec<String> {
        files(&self.path(folder)).into_keys().collect()
    }
}

/// Each entry of a folder, with its bytes if it is a file.
pub fn files(folder: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).ok()))
        .collect()
}

pub async fn copy(from: &dyn Database, to: &dyn Database) -> Result<()> {
    subset_executor::copy(from, to, &Spec::new(), &CopyOptions::new()).await.map(drop)
}

pub async fn replace(from: &dyn Database, to: &dyn Database) -> Result<()> {
    let options = CopyOptions::new().existing(Existing::Replace);
    subset_executor::copy(from, to, &Spec::new(), &options).await.map(drop)
}

pub async fn table_names(database: &dyn Database) -> Result<Vec<String>> {
    let schema = database.source().await?.schema().await?;
    Ok(schema.tables.iter().map(|table| table.name.to_string()).collect())
}

/// A table's rows as SQL literals, which show each value's storage class.
pub async fn rows(database: &Sqlite, table: &str) -> Vec<String> {
    let source = database.source().await.unwrap();
    let schema = source.schema().await.unwrap();
    let columns = schema.find(table).unwrap().columns.iter();
    let quoted: Vec<_> = columns.map(|column| format!("quote(\"{}\")", column.name)).collect();
    let sql = format!("SELECT {} FROM \"{table}\" ORDER BY rowid", quoted.join(" || ' ' || "));
    let query = Query::new(sql, [Column::new("row", Kind::TEXT)]);
    let batches: Vec<_> = source.query(query).try_collect().await.unwrap();
    batches.iter().flat_map(|rows| rows.iter().flatten().map(|value| value.to_string())).collect()
}
