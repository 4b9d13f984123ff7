//! Public sample databases, from the folder that SUBSET_TEST_DATASETS names.

use std::{env, fs, io::Read, path::Path};

use subset_drivers::{CopyOptions, Existing, Spec, generate, verification::verify};

use crate::engine::{Engine, Scratch};

/// Loads files into a new database, without their statements that make or choose one of their own.
fn load(engine: Engine, files: &[&str]) -> Scratch {
    let folder = env::var("SUBSET_TEST_DATASETS").expect("SUBSET_TEST_DATASETS");
    let mut bytes = Vec::new();
    for file in files {
        let content = fs::read(Path::new(&folder).join(file)).unwrap();
        match file.ends_with(".gz") {
            true => drop(flate2::read::GzDecoder::new(&*content).read_to_end(&mut bytes).unwrap()),
            false => bytes.extend(content),
        }
    }
    let own_database =
        ["DROP DATABASE", "CREATE DATABASE", "DROP SCHEMA", "CREATE SCHEMA sakila", "USE ", "\\c "];
    let mut script = Vec::new();
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match str::from_utf8(line) {
            Ok(text) if own_database.iter().any(|start| text.starts_with(start)) => {}
            Ok(text) => script.extend(text.replace(" sakila.", " ").bytes()),
            Err(_) => script.extend(line),
        }
    }
    engine.with(script)
}

macro_rules! datasets {
    ($($name:ident: $engine:ident $files:expr => [$($target:ident),*];)*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        #[ignore = "needs SUBSET_TEST_DATASETS, the servers and their clients"]
        async fn $name() {
            let source = load(Engine::$engine, &$files);
            $(source.assert_transfers_to(Engine::$target).await;)*
        }
    )*};
}

datasets! {
    sakila_from_postgres: Postgres ["sakila/postgres-schema.sql", "sakila/postgres-data.sql.gz"] => [Sqlite, MySql, Postgres];
    sakila_from_mysql: MySql ["sakila/mysql-schema.sql", "sakila/mysql-data.sql.gz"] => [Sqlite, Postgres, MySql];
    sakila_from_sqlite: Sqlite ["sakila/sqlite.sql.gz"] => [Postgres, Sqlite];
    pagila_from_postgres: Postgres ["pagila/postgres-schema.sql", "pagila/postgres-data.sql.gz"] => [Postgres];
    chinook_from_postgres: Postgres ["chinook/postgres.sql.gz"] => [Sqlite, MariaDb];
    chinook_from_mariadb: MariaDb ["chinook/mysql.sql.gz"] => [Sqlite, Postgres];
    chinook_from_sqlite: Sqlite ["chinook/sqlite.sql.gz"] => [Postgres, MySql];
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SUBSET_TEST_DATASETS, the servers and their clients"]
async fn sample_schemas_take_generated_rows() {
    let samples = [
        (Engine::Postgres, "sakila/postgres-schema.sql"),
        (Engine::Postgres, "chinook/postgres.sql.gz"),
        (Engine::Postgres, "../workloads/shop-schema.postgres.sql"),
        (Engine::MariaDb, "chinook/mysql.sql.gz"),
        (Engine::Sqlite, "sakila/sqlite.sql.gz"),
    ];
    for (engine, file) in samples {
        let (target, options) =
            (load(engine, &[file]), CopyOptions::new().existing(Existing::Replace));
        let report = generate(&target.database, 50, &Spec::new(), &options).await;
        let report = report.unwrap_or_else(|error| panic!("{file}: {error}"));
        assert!(report.tables.iter().all(|table| table.rows == 50), "{file}: {:?}", report.advice);
        assert!(verify(&target.database, &Spec::new()).await.unwrap().is_sound(), "{file}");
    }
}
