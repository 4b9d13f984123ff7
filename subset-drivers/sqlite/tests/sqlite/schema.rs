//! What is read from `sqlite_schema`, and what is made of it in a target.

use subset_core::{Generation, Spec};
use subset_executor::Database;

use crate::Pair;

const ODDITIES: &str = r#"
    PRAGMA user_version = 7;
    CREATE TABLE Owners (Id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT COLLATE NOCASE UNIQUE,
        shout AS (upper(name)), size INT GENERATED ALWAYS AS (length(name)) STORED,
        CONSTRAINT named CHECK (name <> ''));
    CREATE TABLE "pet ""tags" (owner INT REFERENCES owners, tag TEXT, PRIMARY KEY (owner, tag)) STRICT, WITHOUT ROWID;
    CREATE TABLE links (owner REFERENCES OWNERS (ID) ON DELETE CASCADE, gone REFERENCES nowhere, PRIMARY KEY (owner));
    CREATE TABLE loose (rowid, code TEXT PRIMARY KEY, owner REFERENCES Owners);
    CREATE UNIQUE INDEX one_each ON loose (lower(code)) WHERE owner > 0;
    CREATE VIEW broken AS SELECT no_such_function(name) FROM Owners;
    CREATE TRIGGER never BEFORE DELETE ON Owners BEGIN SELECT RAISE(ABORT, 'no;'); END;
    INSERT INTO Owners (Id, name) VALUES (1, 'a'), (2, 'b'), (9, 'c');
    INSERT INTO "pet ""tags" VALUES (1, 'x'), (9, 'y');
    INSERT INTO links VALUES (1, NULL), (9, NULL);
    INSERT INTO loose VALUES (0, NULL, 1), (0, NULL, 9), (0, 'k', 2);
"#;

#[tokio::test]
async fn the_catalogue_is_read_as_sqlite_means_it() {
    let pair = Pair::new(ODDITIES).await;
    let schema = pair.source.source().await.unwrap().schema().await.unwrap();
    let references: Vec<_> =
        schema.references.iter().map(|it| format!("{it}{:?}", it.parent_columns)).collect();
    assert_eq!(
        references,
        [
            r#"links(owner) -> Owners["Id"]"#,
            r#"loose(owner) -> Owners["Id"]"#,
            r#""pet ""tags"(owner) -> Owners["Id"]"#
        ]
    );
    let owners = schema.find("Owners").unwrap();
    assert_eq!(owners.columns[0].generation, Generation::Counter);
    assert_eq!(owners.columns[1].collation.as_deref(), Some("NOCASE"));
    assert_eq!(
        owners.columns[2].generation,
        Generation::Computed { expression: "upper(name)".into() }
    );
    assert_eq!(
        (&*owners.checks[0].name, &owners.checks[0].columns[..]),
        ("named", &["name".to_owned()][..])
    );
    // A primary key counts as NOT NULL unless it holds a NULL.
    assert_eq!(schema.find("links").unwrap().key().unwrap(), ["owner"]);
    let loose = schema.find("loose").unwrap();
    assert_eq!((loose.key(), &*loose.row_address[0].name), (None, "_rowid_"));
    assert_eq!(loose.checks[0].columns, ["code", "owner"]);
    assert_eq!(schema.other_objects, ["trigger never", "view broken"]);
}

#[tokio::test]
async fn a_new_file_gets_the_same_statements() {
    let pair = Pair::new(ODDITIES).await;
    let report = pair.copy(Spec::new().filter("Owners", "Id < 9")).await.unwrap();
    assert_eq!(report.left_out, [""; 0]);
    pair.assert_same("SELECT type, name, tbl_name, sql FROM sqlite_schema ORDER BY name");
    pair.assert_same("PRAGMA user_version");
    pair.assert_same("SELECT * FROM Owners WHERE Id < 9");
    assert_eq!(pair.target_text("SELECT seq FROM sqlite_sequence"), "2");
    assert_eq!(pair.target_text("SELECT group_concat(owner) FROM loose"), "1,2");
}

const SEARCHES: &str = "
    CREATE TABLE posts (id INTEGER PRIMARY KEY, body);
    CREATE VIRTUAL TABLE outer_index USING fts5(body, content='posts', content_rowid=id);
    CREATE TRIGGER indexed AFTER INSERT ON posts BEGIN
        INSERT INTO outer_index (rowid, body) VALUES (new.id, new.body); END;
    CREATE VIRTUAL TABLE own_rows USING fts5(body);
    CREATE VIRTUAL TABLE no_rows USING fts5(body, content='');
    CREATE VIRTUAL TABLE words USING fts5vocab(outer_index, row);
    CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);";

const SEARCHED: &str = "
    INSERT INTO posts VALUES (1, 'public'), (2, 'confidential');
    INSERT INTO own_rows (rowid, body) VALUES (5, 'public'), (6, 'confidential');
    INSERT INTO no_rows VALUES ('confidential');
    INSERT INTO boxes VALUES (3, 0.1, 0.7);";

#[tokio::test]
async fn full_text_indexes_cover_the_copied_rows_and_no_others() {
    for existing in [false, true] {
        let pair = Pair::new(&[SEARCHES, SEARCHED].concat()).await;
        if existing {
            pair.target.execute_script(SEARCHES).await.unwrap();
        }
        let spec = Spec::new().filter("posts", "id = 1").filter("own_rows", "rowid = 5");
        let report = pair.copy(spec).await.unwrap();
        assert!(existing || report.left_out.concat().contains("no_rows"), "{report:?}");
        pair.assert_same("SELECT name FROM sqlite_schema ORDER BY name");
        pair.assert_same("SELECT rowid FROM outer_index('public') UNION ALL SELECT rowid FROM own_rows('public')");
        pair.assert_same("SELECT * FROM boxes");
        assert_eq!(pair.target_text("SELECT group_concat(term) FROM words"), "public");
        let file = std::fs::read(pair.target.path()).unwrap();
        assert!(!file.windows(8).any(|bytes| bytes == b"fidentia"));
    }
}
