//! Fixtures, used as a test suite outside the project would use them.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use futures::TryStreamExt;
use subset_core::{Dialect, Query};
use subset_executor::{CopyOptions, copy};
use subset_testkit::{
    Error, Fixture, ReferenceSpec, Result, Server, Spec, TestDatabase, Value,
    conformance::{Harness, Trial},
};

use crate::block_on;

const ARCHIVE: &str = "tests/library/archive";
const MIGRATIONS: &str = "tests/library/migrations";

/// A test is given its server, and a label that no other test has.
type Test = fn(Server, &str) -> Result<()>;

macro_rules! named {
    ($($test:ident),*) => { [$((stringify!($test), $test as Test)),*] };
}

pub fn trials(
    engine: &str,
    server: impl Fn() -> Result<Server> + Copy + Send + 'static,
) -> Vec<Trial> {
    let tests = named![
        parallel_tests_share_one_template_and_no_rows,
        an_exported_archive_needs_no_migrations,
        a_changed_file_is_noticed,
        a_database_is_removed_despite_an_open_transaction,
        a_failing_test_keeps_its_database,
        added_rows_get_new_keys,
        generated_rows_need_no_archive,
        a_broken_migration_is_named
    ];
    let trial = |(name, test): (&str, Test)| {
        let label = format!("{engine}-{name}");
        Trial::test(format!("{engine}::fixtures::{name}"), move || Ok(test(server()?, &label)?))
    };
    tests.into_iter().map(trial).collect()
}

fn library(server: &Server) -> Fixture {
    let sequels = ReferenceSpec::new("books", ["sequel_id"]).parent("books");
    Fixture::new(server.clone(), ARCHIVE)
        .migrations(MIGRATIONS)
        .spec(Spec::new().reference(sequels))
}

/// A folder with the same path in every run, so that runs replace each other's templates.
fn fresh_folder(label: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(label);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn has_templates(server: &Server) -> bool {
    matches!(server.dialect(), Dialect::Postgres | Dialect::Sqlite)
}

async fn number(database: &TestDatabase, sql: &str) -> Result<Value<'static>> {
    let session = database.database()?.source().await?;
    let batches: Vec<_> = session.query(Query::integers(sql, 1)).try_collect().await?;
    Ok(batches[0].get(0, 0).into_owned())
}

async fn exists(server: &Server, name: &str) -> Result<bool> {
    Ok(server.connect(name)?.source().await.is_ok())
}

fn parallel_tests_share_one_template_and_no_rows(server: Server, label: &str) -> Result<()> {
    let (watched, builds) = (fresh_folder(label), Arc::new(AtomicUsize::new(0)));
    fs::write(watched.join("version"), "1").unwrap();
    let fixture = || {
        let (migrating, builds) = (server.clone(), builds.clone());
        Fixture::new(server.clone(), ARCHIVE).migrate_with(&watched, move |url| {
            builds.fetch_add(1, Ordering::SeqCst);
            let server = migrating.clone();
            async move {
                let name = &url[url.find("subset_test_").unwrap()..][..28];
                for file in ["1_authors.sql", "2_books.up.sql", "10_sequels.sql"] {
                    let sql = fs::read_to_string(Path::new(MIGRATIONS).join(file)).unwrap();
                    server.execute(name, &sql).await?;
                }
                Ok::<(), Error>(())
            }
        })
    };
    let test = async |book: i64| {
        let database = fixture().create().await?;
        database.execute(&format!("DELETE FROM books WHERE id = {book}")).await?;
        assert_eq!(number(&database, "SELECT count(*) FROM books").await?, 2.into());
        Ok::<(), Error>(())
    };
    thread::scope(|scope| {
        let tests = [1, 2, 3, 1].map(|book| scope.spawn(move || block_on(test(book))));
        tests.into_iter().try_for_each(|test| test.join().unwrap())
    })?;
    assert_eq!(builds.load(Ordering::SeqCst), if has_templates(&server) { 1 } else { 4 });
    Ok(())
}

fn an_exported_archive_needs_no_migrations(server: Server, label: &str) -> Result<()> {
    let folder = fresh_folder(label);
    block_on(async {
        let original = library(&server).create().await?;
        let archive = subset_drivers::connect(&format!("archive:{}", folder.display()))?;
        let spec = Spec::new().filter("authors", "id = 1");
        copy(&*original.database()?, &*archive, &spec, &CopyOptions::new()).await?;
        let database = Fixture::new(server, &folder).create().await?;
        assert_eq!(number(&database, "SELECT count(*) FROM books").await?, 2.into());
        Ok(())
    })
}

fn a_changed_file_is_noticed(server: Server, label: &str) -> Result<()> {
    let folder = fresh_folder(label);
    for id in [7, 8] {
        fs::write(folder.join("authors.jsonl"), format!(r#"{{"id": {id}, "name": "A"}}"#)).unwrap();
        let database =
            block_on(Fixture::new(server.clone(), &folder).migrations(MIGRATIONS).create())?;
        assert_eq!(block_on(number(&database, "SELECT id FROM authors"))?, id.into());
    }
    Ok(())
}

fn a_database_is_removed_despite_an_open_transaction(server: Server, _: &str) -> Result<()> {
    block_on(async {
        let database = library(&server).create().await?;
        let (name, session) = (database.name().to_owned(), database.database()?.source().await?);
        session.query(Query::integers("SELECT id FROM books", 1)).try_collect::<Vec<_>>().await?;
        assert!(exists(&server, &name).await?);
        drop(database);
        assert!(!exists(&server, &name).await?);
        Ok(())
    })
}

fn a_failing_test_keeps_its_database(server: Server, _: &str) -> Result<()> {
    let (fixture, mut names) = (library(&server), Vec::new());
    let panic = catch_unwind(AssertUnwindSafe(|| {
        block_on(async {
            let database = fixture.create().await.unwrap();
            names.push(database.name().to_owned());
            database.execute("DELETE FROM books WHERE id = 2").await.unwrap();
            database.assert_intact().await;
        });
    }));
    let message = panic.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("books(sequel_id)") && message.contains("1 row(s)"), "{message}");

    block_on(async {
        let failed = fixture.run(async |database| {
            names.push(database.name().to_owned());
            database.execute("DELETE FROM nowhere").await
        });
        assert!(failed.await.is_err());
        for name in &names {
            assert!(exists(&server, name).await?);
            server.remove(name).await?;
        }
        Ok(())
    })
}

fn added_rows_get_new_keys(server: Server, _: &str) -> Result<()> {
    block_on(library(&server).run(async |database| {
        let added = database.add(ARCHIVE).await?;
        let key = |table, old: i64| added.new_key(table, old).unwrap().clone();
        assert_eq!([key("authors", 1), key("books", 1)], [3.into(), 4.into()]);
        assert_eq!(number(database, "SELECT author_id FROM books WHERE id = 4").await?, 3.into());
        assert_eq!(
            number(database, "SELECT sequel_id FROM books WHERE id = 4").await?,
            key("books", 2)
        );
        database.assert_intact().await;
        Ok(())
    }))
}

fn generated_rows_need_no_archive(server: Server, _: &str) -> Result<()> {
    block_on(async {
        let database = Fixture::generated(server, 25).migrations(MIGRATIONS).create().await?;
        let joined = "SELECT count(*) FROM books JOIN authors ON authors.id = author_id";
        assert_eq!(number(&database, joined).await?, 25.into());
        Ok(())
    })
}

fn a_broken_migration_is_named(server: Server, label: &str) -> Result<()> {
    let folder = fresh_folder(label);
    fs::write(folder.join("1_typo.sql"), "CREATE TABEL authors (id integer)").unwrap();
    let broken = Fixture::new(server.clone(), ARCHIVE).migrations(&folder);
    let misplaced = Fixture::new(server, "tests/nowhere").migrations(MIGRATIONS);
    for (fixture, place) in [(broken, "1_typo.sql"), (misplaced, "tests/nowhere")] {
        let error = block_on(fixture.create()).unwrap_err().to_string();
        assert!(error.contains(place), "{error}");
    }
    Ok(())
}
