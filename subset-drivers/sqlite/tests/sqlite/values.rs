//! Every value arrives as it was stored, or the run fails.

use subset_core::{Spec, Triggers};
use subset_executor::{Error, Failure};

use crate::Pair;

#[tokio::test]
async fn any_value_in_any_column_keeps_its_storage_class() {
    let pair = Pair::new(
        "CREATE TABLE mixed (a, b INTEGER, c TEXT, d REAL, e BOOLEAN, f DATETIME, g DECIMAL(3,1), h VARCHAR(1));
         CREATE TABLE strict (a ANY) STRICT;
         INSERT INTO strict VALUES (NULL), (1), (2), (1.0), (0.1), (-0.0), (9e999), (-9223372036854775808),
             ('1'), ('007'), (''), ('é' || char(0) || 'b'), ('2024-01-31T00:00Z'), (x''), (x'00ff');
         INSERT INTO mixed SELECT s.a, s.a, s.a, s.a, s.a, s.a, s.a, s.a FROM strict AS s, strict",
    )
    .await;
    pair.copy(Spec::new()).await.unwrap();
    pair.assert_same("SELECT * FROM mixed");
    pair.assert_same("SELECT * FROM strict");
}

#[tokio::test]
async fn text_that_is_not_utf8_is_refused_and_leaves_no_file() {
    let pair =
        Pair::new("CREATE TABLE notes (body); INSERT INTO notes VALUES (CAST(x'e9' AS TEXT))")
            .await;
    let message = pair.copy(Spec::new()).await.unwrap_err().to_string();
    assert!(message.starts_with("reading notes: column body holds text that is not"), "{message}");
    assert_eq!(pair.files(), ["source.db"]);
}

#[tokio::test]
async fn a_conflict_clause_cannot_lose_a_row() {
    for clause in ["IGNORE", "REPLACE"] {
        for triggers in [Triggers::HoldOff, Triggers::Fire] {
            let pair = Pair::new("CREATE TABLE tags (tag); INSERT INTO tags VALUES (1), (1)").await;
            let table = format!("CREATE TABLE tags (tag UNIQUE ON CONFLICT {clause})");
            pair.target.execute_script(&table).await.unwrap();
            let outcome = pair.copy(Spec::new().triggers(triggers)).await;
            assert!(
                matches!(outcome, Err(Error::Database { failure: Failure::Unique, .. })),
                "{outcome:?}"
            );
            assert_eq!(pair.target_text("SELECT count(*) FROM tags"), "0");
        }
    }
}

#[tokio::test]
async fn a_trigger_that_may_fire_keeps_its_own_conflict_clause() {
    let pair = Pair::new("CREATE TABLE tags (tag); INSERT INTO tags VALUES (1), (1)").await;
    let tables = "CREATE TABLE tags (tag); CREATE TABLE seen (tag UNIQUE);
        CREATE TRIGGER see AFTER INSERT ON tags BEGIN INSERT OR IGNORE INTO seen VALUES (new.tag); END";
    pair.target.execute_script(tables).await.unwrap();
    pair.copy(Spec::new().triggers(Triggers::Fire)).await.unwrap();
    assert_eq!(pair.target_text("SELECT count(*) FROM seen"), "1");
}

#[tokio::test]
async fn a_null_in_a_primary_key_loads_into_an_existing_table() {
    let table = "CREATE TABLE codes (code TEXT PRIMARY KEY);";
    let pair = Pair::new(&format!("{table} INSERT INTO codes VALUES (NULL), (NULL), ('a')")).await;
    pair.target.execute_script(table).await.unwrap();
    pair.copy(Spec::new()).await.unwrap();
    pair.assert_same("SELECT * FROM codes ORDER BY 1");
}

#[tokio::test]
async fn a_mistyped_name_in_double_quotes_is_not_a_string() {
    let pair = Pair::new("CREATE TABLE notes (body); INSERT INTO notes VALUES ('a')").await;
    let error = pair.copy(Spec::new().filter("notes", r#""boby" = 'a'"#)).await.unwrap_err();
    assert!(error.to_string().contains("boby"), "{error}");
}
