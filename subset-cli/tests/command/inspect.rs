//! The commands that only read: `plan`, `schema` and `verify`.

use subset_drivers::{RenderedPlan, Schema, verification::Verification};

use crate::{COPY, Folder, SHOP, assert_line};

/// A Rails application and a Django one, with no foreign keys. `team_id` is another system's.
const UNDECLARED: &str = "
    CREATE TABLE people (id INTEGER PRIMARY KEY, team_id INTEGER);
    CREATE TABLE teams (id INTEGER PRIMARY KEY);
    CREATE TABLE posts (id INTEGER PRIMARY KEY, person_id INTEGER);
    CREATE TABLE comments (id INTEGER PRIMARY KEY, subject_type TEXT NOT NULL, subject_id INTEGER NOT NULL);
    CREATE TABLE django_content_type (id INTEGER PRIMARY KEY, app_label TEXT, model TEXT);
    CREATE TABLE blog_entry (id INTEGER PRIMARY KEY);
    CREATE TABLE blog_tag (id INTEGER PRIMARY KEY, content_type_id INTEGER, object_id INTEGER);
    INSERT INTO people VALUES (1, 900), (2, 1);
    INSERT INTO teams VALUES (1);
    INSERT INTO posts VALUES (1, 2), (2, 1);
    INSERT INTO comments VALUES (1, 'Post', 1), (2, 'Post', 2), (3, 'Person', 1), (4, 'Person', 2);
    INSERT INTO django_content_type VALUES (4, 'blog', 'entry');
    INSERT INTO blog_entry VALUES (7);
    INSERT INTO blog_tag VALUES (1, 4, 7);";

const PLAN: &str = "plan --from sqlite:source.db";

#[test]
fn a_plan_prints_sql_that_runs() {
    let folder = Folder::with_source(SHOP);
    let plan = folder.run(PLAN, &["--where=customers: id = 2", "--json"]).succeeds();
    let plan: RenderedPlan = serde_json::from_str(&plan).unwrap();
    let text = folder.run(PLAN, &["--where=customers: id = 2"]).succeeds();
    let orders = plan.tables.iter().find(|table| table.table.name == "orders").unwrap();
    let sql = orders.sql.as_ref().unwrap();
    assert!(text.contains(sql), "{text}");
    let count =
        folder
            .open("source.db")
            .query_row(&format!("SELECT count(*) FROM ({sql})"), [], |row| row.get(0));
    assert_eq!(count, Ok(2));
}

#[test]
fn a_schema_is_printed_for_people_and_for_the_planner() {
    let folder = Folder::with_source(SHOP);
    let text = folder.run("schema sqlite:source.db", &[]).succeeds();
    assert_line(&text, "(customer_id) -> customers(id)");
    assert_line(&text, "name TEXT not null");
    let json = folder.run("schema sqlite:source.db --json", &[]).succeeds();
    let schema = Schema::from_json(&json, "schema.json").unwrap();
    assert_eq!((schema.tables.len(), schema.references.len()), (2, 2));
}

#[test]
fn suggestions_that_the_data_bears_out_load_as_a_spec() {
    let folder = Folder::with_source(UNDECLARED);
    folder.write("subset.toml", folder.run("schema sqlite:source.db --suggest", &[]).succeeds());
    let json = folder.run("schema sqlite:source.db --json --spec subset.toml", &[]).succeeds();
    let references = Schema::from_json(&json, "schema.json").unwrap().references;
    let mut references: Vec<_> = references.iter().map(ToString::to_string).collect();
    references.sort();
    let expected = [
        "blog_tag(content_type_id) -> django_content_type",
        "blog_tag(object_id) -> blog_entry",
        "comments(subject_id) -> people",
        "comments(subject_id) -> posts",
        "posts(person_id) -> people",
    ];
    assert_eq!(references, expected);

    folder.run(COPY, &["--spec=subset.toml", "--where=people: id = 1"]).succeeds();
    assert_eq!((folder.copied("posts"), folder.copied("comments")), (vec![2], vec![2, 3]));
    let again = folder.run("schema sqlite:source.db --suggest --spec subset.toml", &[]).succeeds();
    assert!(!again.contains("[[references]]"), "{again}");
}

#[test]
fn verify_lists_dangling_references_and_lagging_counters() {
    let folder = Folder::with_source(&format!(
        "{SHOP} CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, about TEXT, about_id INTEGER);
         INSERT INTO notes VALUES (5, 'order', 77), (6, 'other', 78), (7, 'order', NULL);"
    ));
    let sound = folder.run("verify sqlite:source.db", &[]).succeeds();
    assert_line(&sound, "Checked 2 references and 3 counters: no faults.");

    let damage = "PRAGMA foreign_keys = OFF; DELETE FROM customers WHERE id = 2; UPDATE sqlite_sequence SET seq = 6";
    folder.open("source.db").execute_batch(damage).unwrap();
    let spec = "[[references]]\nchild = 'notes'\ncolumns = ['about_id']\nparent = 'orders'\nwhen = \"about = 'order'\"";
    folder.write("subset.toml", spec);
    let out = folder
        .run("verify sqlite:source.db --spec subset.toml", &[])
        .fails(1, "failed the check")
        .out;
    assert_line(&out, "orders(customer_id) -> customers: 2 rows with no parent");
    assert_line(&out, "notes(about_id) -> orders when about = 'order': 1 row with no parent");
    assert_line(&out, "notes.id: the next value is 7, but the column has reached 7");

    let json = folder.run("verify sqlite:source.db --json", &[]).fails(1, "failed the check").out;
    let found: Verification = serde_json::from_str(&json).unwrap();
    assert_eq!((found.dangling.len(), found.lagging.len()), (1, 1));
}
