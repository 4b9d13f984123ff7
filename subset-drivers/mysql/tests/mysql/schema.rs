//! What is created in a target, and which existing tables a run refuses.

use subset_core::{Spec, Triggers};
use subset_executor::{CopyOptions, Database, Error, copy};

use crate::support::{Pair, Side};

pub async fn created_objects_name_neither_source_nor_definer(pair: &Pair) {
    let (source, target) = (&pair.source.name, &pair.target.name);
    pair.source
        .execute(&format!(
            r"CREATE TABLE log (note TEXT, FULLTEXT KEY words (note));
              CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
              CREATE TABLE `odd ``,
              name` (code CHAR(2) PRIMARY KEY COMMENT 'a,\n(b', id INT AUTO_INCREMENT, up CHAR(2),
                  KEY counter (id), UNIQUE KEY one (up), CONSTRAINT short CHECK (code <> ')'),
                  CONSTRAINT above FOREIGN KEY (up) REFERENCES `odd ``,
              name` (code) ON DELETE CASCADE) COMMENT 'it''s \\ ours';
              CREATE TABLE items (id INT PRIMARY KEY, size INT, KEY by_size (size DESC));
              INSERT INTO items VALUES (1, 1), (2, 2);
              CREATE FUNCTION total() RETURNS INT READS SQL DATA RETURN (SELECT SUM(size) FROM {source}.items);
              CREATE VIEW later AS SELECT id, {source}.total() AS total FROM {source}.items;
              CREATE VIEW earlier AS SELECT MAX(total) FROM later;
              CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM log;
              SET sql_mode = 'PIPES_AS_CONCAT';
              CREATE TRIGGER z_first AFTER INSERT ON items FOR EACH ROW BEGIN INSERT INTO {source}.log VALUES ('a' || NEW.id); END;
              CREATE TRIGGER a_second AFTER INSERT ON items FOR EACH ROW INSERT INTO log VALUES ('b')"
        ))
        .await;
    let report = pair.copy(Spec::new().filter("items", "id = 1")).await.unwrap();
    assert_eq!(report.left_out, ["event nightly, which would start to run"]);
    for table in ["log", "parts", "items", "`odd ``,\n              name`"] {
        // MySQL adds the character set to a column whose collation was spelled out, and names the
        // shared tablespace once a table in it has been rebuilt.
        let show = async |side: &Side| {
            let rows = side.rows(&format!("SHOW CREATE TABLE {table}")).await;
            rows[0][1]
                .replace(" CHARACTER SET utf8mb4", "")
                .replace("/*!50100 TABLESPACE `innodb_system` */ ", "")
        };
        assert_eq!(show(&pair.target).await, show(&pair.source).await);
    }
    assert_eq!(pair.target.text("SELECT * FROM earlier").await, "1");
    pair.target.execute("INSERT INTO items VALUES (7, 7)").await;
    assert_eq!(pair.target.text("SELECT * FROM log").await, "a7,b");
    assert_eq!(pair.source.text("SELECT * FROM log").await, "");
    let session = pair.source.database.source().await.unwrap();
    let definition = session.definition(&["items".into(), "log".into()]).await.unwrap().unwrap();
    let sql: String = definition.statements.iter().map(|statement| &*statement.sql).collect();
    assert!(![&**source, target, "DEFINER="].iter().any(|word| sql.contains(word)), "{sql}");
}

pub async fn a_sequence_ends_past_the_copied_keys(pair: &Pair) {
    pair.source
        .execute(match pair.is_mariadb {
            true => {
                "CREATE SEQUENCE ids; CREATE TABLE items (id INT PRIMARY KEY DEFAULT NEXTVAL(ids))"
            }
            false => "CREATE TABLE items (id INT PRIMARY KEY AUTO_INCREMENT)",
        })
        .await;
    pair.source.execute("INSERT INTO items VALUES (5), (900)").await;
    pair.copy(Spec::new().filter("items", "id = 5")).await.unwrap();
    pair.target.execute("INSERT INTO items VALUES ()").await;
    assert_eq!(pair.target.text("SELECT id FROM items").await, "5,6");
}

pub async fn a_role_that_may_only_read_sees_the_references(pair: &Pair) {
    pair.source
        .execute(
            "CREATE TABLE teams (id INT PRIMARY KEY); CREATE VIEW everyone AS SELECT * FROM teams;
             CREATE TABLE players (id INT PRIMARY KEY, team INT NOT NULL, FOREIGN KEY (team) REFERENCES teams (ID));
             INSERT INTO teams VALUES (1), (2); INSERT INTO players VALUES (1, 1), (2, 2)",
        )
        .await;
    let (reader, spec) =
        (pair.source.with_rights("SELECT").await, Spec::new().filter("teams", "id = 2"));
    let report = copy(&reader, &pair.target.database, &spec, &CopyOptions::new()).await.unwrap();
    assert_eq!(pair.target.text("SELECT id FROM players").await, "2");
    assert!(report.left_out.concat().contains("view everyone"), "{report:?}");
}

pub async fn existing_triggers_stop_a_role_that_cannot_see_them(pair: &Pair) {
    let table = "CREATE TABLE items (id INT PRIMARY KEY, size INT)";
    pair.source.execute(&format!("{table}; INSERT INTO items VALUES (1, 1)")).await;
    let trigger = "CREATE TRIGGER grow BEFORE INSERT ON items FOR EACH ROW SET NEW.size = 9";
    pair.target.execute(&format!("{table}; {trigger}")).await;
    let loader = pair.target.with_rights("SELECT, INSERT, UPDATE").await;
    for target in [&pair.target.database, &loader] {
        let outcome = copy(&pair.source.database, target, &Spec::new(), &CopyOptions::new()).await;
        assert!(matches!(outcome, Err(Error::Triggers { .. })), "{outcome:?}");
        assert_eq!(pair.target.text("SELECT size FROM items").await, "");
    }
    let fire = Spec::new().triggers(Triggers::Fire);
    copy(&pair.source.database, &loader, &fire, &CopyOptions::new()).await.unwrap();
    assert_eq!(pair.target.text("SELECT size FROM items").await, "9");
}

pub async fn tables_without_transactions_are_created_but_not_loaded(pair: &Pair) {
    pair.source
        .execute("CREATE TABLE hits (id INT) ENGINE=MyISAM; INSERT INTO hits VALUES (1)")
        .await;
    pair.copy(Spec::new()).await.unwrap();
    pair.assert_same("SELECT * FROM hits").await;
    pair.target.execute("DELETE FROM hits").await;
    let message = pair.copy(Spec::new()).await.unwrap_err().to_string();
    assert!(message.contains("hits (MyISAM)") && message.contains("ENGINE=InnoDB"), "{message}");
}
