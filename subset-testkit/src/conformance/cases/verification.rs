//! Looking a database over: dangling references, lagging counters and likely undeclared references.

use subset_core::{Dialect, ReferenceSpec, Spec};
use subset_executor::verification::{suggest, verify};

use crate::conformance::{
    Case, Rights, cases,
    data::Data,
    lab::Lab,
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![
        verify_counts_the_orphans_of_a_foreign_key,
        verify_follows_the_spec,
        verify_checks_a_foreign_key_whose_parent_is_elsewhere,
        verify_finds_a_counter_that_lags,
        verify_reads_a_sequence_in_either_direction_or_says_that_it_may_not,
        suggestions_are_the_guesses_that_the_rows_bear_out,
        a_polymorphic_key_that_is_kept_as_text_is_suggested
    ]
}

async fn dangling(database: &Scratch, spec: &Spec) -> Vec<(String, u64)> {
    let found = verify(&database.database, spec).await.must("verifying");
    found.dangling.into_iter().map(|entry| (entry.reference.child.name, entry.rows)).collect()
}

async fn verify_counts_the_orphans_of_a_foreign_key(lab: Lab) {
    let data = Data::new()
        .table("posts", "id key", "1 | 2")
        .table("likes", "id key, post_id null -> posts", "1, 1 | 2, NULL | 3, 8 | 4, 8")
        .with_orphans();
    let database = lab.database(&data).await;
    let reader = database.with_rights(Rights::Read).await.unwrap_or(database);
    assert_eq!(dangling(&reader, &Spec::new()).await, [("likes".into(), 2)]);
}

async fn verify_follows_the_spec(lab: Lab) {
    let data = Data::new().table("posts", "id key", "1 | 2").table(
        "notes",
        "id key, sort, about",
        "1, 1, 2 | 2, 1, 9 | 3, 2, 9",
    );
    let database = lab.database(&data).await;
    let spec = Spec::new()
        .reference(ReferenceSpec::new("notes", ["about"]).parent("posts").when("sort = 1"));
    assert_eq!(dangling(&database, &spec).await, [("notes".into(), 1)]);

    let mistyped = verify(&database.database, &spec.schemas(["pubilc"])).await;
    assert!(mistyped.unwrap_err().is_usage());
}

async fn verify_checks_a_foreign_key_whose_parent_is_elsewhere(lab: Lab) {
    let posts = lab.database(&Data::new().table("posts", "a key, b key", "1, 1")).await;
    let (prelude, parent, orphans) = match lab.dialect() {
        Dialect::Sqlite => ("PRAGMA foreign_keys = OFF", "dropped".to_owned(), 2),
        Dialect::MySql => ("SET foreign_key_checks = 0", format!("{}.posts (a, b)", posts.name), 1),
        _ => return lab.skip("the engine keeps each parent in the database"),
    };
    let database = lab.blank().await;
    let script = format!(
        "{prelude}; CREATE TABLE likes (a int, b int, FOREIGN KEY (a, b) REFERENCES {parent});
         INSERT INTO likes VALUES (1, 1), (1, 2), (3, NULL)"
    );
    database.execute(&script).await;
    let found = dangling(&database, &Spec::new()).await;
    // MySQL keeps a database while another refers to it.
    database.execute("DROP TABLE likes").await;
    assert_eq!(found, [("likes".into(), orphans)]);
}

async fn verify_finds_a_counter_that_lags(lab: Lab) {
    let data =
        Data::new().table("posts", "id serial", "1 | 2 | 7").table("drafts", "id serial", "");
    let database = lab.database(&data).await;
    let found = verify(&database.database, &Spec::new()).await.must("verifying");
    assert!(found.is_sound() && found.counters_checked == 2, "{found:?}");

    let set_back = match lab.dialect() {
        Dialect::Postgres => "SELECT setval(pg_get_serial_sequence('posts', 'id'), 7, false)",
        Dialect::SqlServer => "DBCC CHECKIDENT ('posts', RESEED, 6)",
        Dialect::Sqlite => {
            "DROP TABLE posts; CREATE TABLE posts (id INTEGER PRIMARY KEY AUTOINCREMENT);
             INSERT INTO posts VALUES (7); UPDATE sqlite_sequence SET seq = 6 WHERE name = 'posts'"
        }
        // No statement sets AUTO_INCREMENT back. But a cached reading of it would seem to lag now.
        _ => "INSERT INTO posts VALUES (50)",
    };
    database.execute(set_back).await;
    let found = verify(&database.database, &Spec::new()).await.must("verifying");
    let lagging: Vec<_> =
        found.lagging.iter().map(|lag| (&*lag.counter.table.name, lag.next, lag.reached)).collect();
    let expected = (lab.dialect() != Dialect::MySql).then_some(("posts", 7, 7));
    assert_eq!(lagging, expected.as_slice());
}

async fn verify_reads_a_sequence_in_either_direction_or_says_that_it_may_not(lab: Lab) {
    if lab.dialect() != Dialect::Postgres {
        return lab.skip("about PostgreSQL's sequences");
    }
    let database = lab.blank().await;
    let script = r#"
        CREATE SEQUENCE "Count's down" INCREMENT -1;
        CREATE SEQUENCE tickets MAXVALUE 9;
        CREATE TABLE queue (id int DEFAULT nextval('"Count''s down"'), ticket int DEFAULT nextval('tickets'));
        INSERT INTO queue VALUES (-5, 100), (3, NULL)"#;
    database.execute(script).await;
    let found = verify(&database.database, &Spec::new()).await.must("verifying");
    let lagging: Vec<_> = found.lagging.iter().map(|lag| (lag.next, lag.reached)).collect();
    assert_eq!(lagging, [(-1, -5)]);

    let Some(reader) = database.with_rights(Rights::Read).await else { return };
    database
        .execute("CREATE SEQUENCE hidden; ALTER TABLE queue ALTER id SET DEFAULT nextval('hidden')")
        .await;
    let found = verify(&reader.database, &Spec::new()).await.must("verifying");
    assert!(found.unreadable.iter().any(|counter| counter.column == "id"), "{found:?}");
}

async fn suggestions_are_the_guesses_that_the_rows_bear_out(lab: Lab) {
    let data = Data::new()
        .table("people", "id key, team_id", "1, 900 | 2, 1")
        .table("teams", "id key", "1")
        .table("posts", "id key, person_id null", "5, 2 | 6, NULL")
        .table(
            "comments",
            "id key, subject_type text, subject_id",
            "1, Post, 5 | 2, Person, 1 | 3, Team, 4",
        );
    let database = lab.database(&data).await;

    let found = suggest(&database.database, &Spec::new()).await.must("suggesting");
    let spec = found.into_iter().fold(Spec::new(), |spec, found| spec.reference(found.reference));
    let references = database.schema().await.with_spec(&spec).unwrap().references;
    let mut ends: Vec<_> =
        references.iter().map(|entry| (&*entry.child.name, &*entry.parent.name)).collect();
    ends.sort();
    assert_eq!(ends, [("comments", "people"), ("comments", "posts"), ("posts", "people")]);
    assert!(verify(&database.database, &spec).await.must("verifying").is_sound());
}

async fn a_polymorphic_key_that_is_kept_as_text_is_suggested(lab: Lab) {
    const UUID: &str = "123e4567-e89b-12d3-a456-426614174000";
    let data = Data::new()
        .table("posts", "id key", "5 | 6")
        .table("teams", "id key", "7")
        .table("uploads", "id uuid key", UUID)
        .table(
            "versions",
            "id key, item_type text, item_id text",
            &format!("1, Post, 5 | 2, Post, 6 | 3, Team, 7th | 4, Upload, {UUID}"),
        );
    let database = lab.database(&data).await;
    let found = suggest(&database.database, &Spec::new()).await.must("suggesting");
    let spec = found.into_iter().fold(Spec::new(), |spec, found| spec.reference(found.reference));
    let references = database.schema().await.with_spec(&spec).unwrap().references;
    let parents: Vec<_> = references.iter().map(|entry| &*entry.parent.name).collect();
    // In MySQL that UUID is text of another collation, which it may refuse to compare.
    let expected = if lab.dialect() == Dialect::MySql { 1 } else { 2 };
    assert_eq!(parents, ["posts", "uploads"][..expected]);
    assert!(verify(&database.database, &spec).await.must("verifying").is_sound());
}
