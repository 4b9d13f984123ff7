//! SQL scripts, loaded by `psql`, `mysql` and `sqlite3`.

use std::fs;

use subset_drivers::{
    CopyOptions, Dialect, Existing, Spec, archive::Archive, connect, script::Script, sqlite::Sqlite,
};

use crate::engine::{Engine, copy};

/// A cycle of required references, one with an optional reference, and both sorts of self-reference.
const CYCLES: &str = "
    CREATE TABLE stores (id INTEGER PRIMARY KEY, manager_id INT NOT NULL REFERENCES staff (id));
    CREATE TABLE staff (id INTEGER PRIMARY KEY, store_id INT NOT NULL REFERENCES stores (id), boss_id INT REFERENCES staff (id));
    CREATE TABLE teams (id INTEGER PRIMARY KEY, captain_id INT REFERENCES players (id), changed DATETIME);
    CREATE TABLE players (id INTEGER PRIMARY KEY, team_id INT NOT NULL REFERENCES teams (id));
    CREATE TABLE ring (id INTEGER PRIMARY KEY, next_id INT NOT NULL REFERENCES ring (id));";

const CYCLE_ROWS: &str = "
    INSERT INTO stores VALUES (1, 2); INSERT INTO staff VALUES (1, 1, 2), (2, 1, NULL);
    INSERT INTO teams VALUES (1, 1, '2020-01-31 13:05:00'); INSERT INTO players VALUES (1, 1);
    WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
    INSERT INTO ring SELECT i, i % 2500 + 1 FROM n;";

/// Text that some client would take for a command, a variable or the end of a statement.
fn lively_texts() -> Vec<String> {
    let lines = [
        "\\.",
        "\\q",
        "\\g",
        "GO",
        "/",
        ".quit",
        "DELIMITER //",
        "exit",
        ":name :'name'",
        "$(NAME)",
        "!! echo",
        "';",
        "-- /*",
        "\\",
    ];
    let mut texts: Vec<_> = lines
        .iter()
        .flat_map(|line| [(*line).to_owned(), format!("a\n{line}\nb"), format!("{line}\r\n")])
        .collect();
    texts.extend(["\r", "\x1a", "é漢😀", "\\n~n^n|n`n\n", "\\\nn"].map(str::to_owned));
    texts.push("line\n".repeat(3000));
    texts
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn row_text_stays_text() {
    let source =
        Engine::Sqlite.with("CREATE TABLE `it's :x` (id INTEGER PRIMARY KEY, `a;b` TEXT);");
    let rows: Vec<_> = lively_texts()
        .iter()
        .map(|text| format!("(NULL, {})", Dialect::Sqlite.text_literal(text)))
        .collect();
    let insert = format!("INSERT INTO `it's :x` VALUES {}", rows.join(", "));
    Sqlite::new(source.path("test.db")).execute_script(&insert).await.unwrap();
    for engine in Engine::ALL {
        source.assert_transfers_to(engine).await;
    }
    source.execute("INSERT INTO `it's :x` VALUES (NULL, 'a' || char(0, 10) || 'b');");
    for engine in [Engine::MySql, Engine::Sqlite] {
        source.assert_transfers_to(engine).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn cycles_load_into_new_and_existing_tables_with_constraints_on() {
    let (empty, source) =
        (Engine::Sqlite.with(CYCLES), Engine::Sqlite.with(format!("{CYCLES}{CYCLE_ROWS}")));
    for engine in Engine::ALL {
        let (new, existing) = (engine.blank(), engine.blank());
        copy(&*empty.database, &*existing.database).await;
        if engine.dialect() == Dialect::MySql {
            existing
                .execute("ALTER TABLE teams MODIFY changed datetime ON UPDATE CURRENT_TIMESTAMP;");
        }
        for (target, option) in [(new, ""), (existing, "&only=rows")] {
            let file = target.path("script.sql");
            let script =
                connect(&format!("sql:{}?dialect={engine:?}{option}", file.display())).unwrap();
            copy(&*source.database, &*script).await;
            target.load(&file);
            source.assert_same_rows(&target, option).await;
            target.execute("INSERT INTO players (team_id) VALUES (1);");
            assert_eq!(target.count("players WHERE id = 2"), 1);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn an_orphan_in_a_cycle_fails_a_script_of_rows() {
    let (empty, source) =
        (Engine::Sqlite.with(CYCLES), Engine::Sqlite.with(format!("{CYCLES}{CYCLE_ROWS}")));
    for engine in Engine::ALL {
        let target = engine.blank();
        copy(&*empty.database, &*target.database).await;
        let file = target.path("script.sql");
        copy(&*source.database, &Script::new(&file, engine.dialect()).rows_only()).await;
        let edited = fs::read_to_string(&file).unwrap().replace("(2500, 1)", "(2500, 9999)");
        fs::write(&file, edited).unwrap();
        let complaint = target.refuse(&file);
        let words =
            if engine.dialect() == Dialect::MySql { "no parent by ring" } else { "foreign key" };
        assert!(complaint.to_lowercase().contains(words), "{engine:?}: {complaint}");
        assert_eq!(target.count("ring") + target.count("stores"), 0, "{engine:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_for_sqlserver_is_safe_from_sqlcmd() {
    let folder = tempfile::tempdir().unwrap();
    let source = Sqlite::new(folder.path().join("source.db"));
    let notes = "CREATE TABLE `$(notes)` (body TEXT); INSERT INTO `$(notes)` VALUES ('a');
        CREATE TABLE texts (id INT NOT NULL PRIMARY KEY, body TEXT);
        INSERT INTO texts VALUES (1, '$(NAME)'), (2, 'a\\\r\nGO\r\n'), (3, char(0));";
    source
        .execute_script(&format!("{CYCLES}{}{notes}", CYCLE_ROWS.replace("2500", "2")))
        .await
        .unwrap();
    let mut text = String::new();
    for script in [
        Script::new(folder.path().join("1"), Dialect::SqlServer),
        Script::new(folder.path().join("2"), Dialect::SqlServer).rows_only(),
    ] {
        copy(&source, &script).await;
    }
    for file in ["1", "2"] {
        text +=
            fs::read_to_string(folder.path().join(file)).unwrap().strip_prefix('\u{feff}').unwrap();
    }
    assert!(!text.contains("$(") && !text.contains('\r'));
    insta::assert_snapshot!("sqlserver", text);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_script_is_replaced_and_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    let (database, file) = (folder.path().join("source.db"), folder.path().join("seed.sql"));
    let source = Sqlite::new(&database);
    let write = async |path, existing| {
        let script = Script::new(path, Dialect::Postgres);
        let options = CopyOptions::new().existing(existing);
        subset_drivers::copy(&source, &script, &Spec::new(), &options)
            .await
            .map_err(|error| error.to_string())
    };
    fs::write(folder.path().join(".killed.subset-draft"), "--").unwrap();
    source
        .execute_script("CREATE TABLE notes (body TEXT); INSERT INTO notes VALUES ('first')")
        .await
        .unwrap();
    write(&file, Existing::Fail).await.unwrap();

    source.execute_script("UPDATE notes SET body = char(0)").await.unwrap();
    assert!(write(&file, Existing::Fail).await.unwrap_err().contains("--existing"));
    assert!(write(&file, Existing::Replace).await.unwrap_err().contains("NUL"));
    assert!(write(&database, Existing::Replace).await.unwrap_err().contains("not a script"));
    assert!(fs::read_to_string(&file).unwrap().contains("'first'"));

    source.execute_script("UPDATE notes SET body = 'second'").await.unwrap();
    write(&file, Existing::Replace).await.unwrap();
    assert!(fs::read_to_string(&file).unwrap().contains("'second'"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs sqlite3"]
async fn floats_reach_sqlite_to_the_last_bit() {
    let source = Engine::Sqlite.with("CREATE TABLE floats (x REAL);");
    let spread = (0..4000u64).map(|step| f64::from_bits(step.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let floats = spread.filter(|number| number.is_finite()).chain([4.99, 5e-324, f64::MAX]);
    let lines: String = floats.map(|number| format!("{{\"x\":{number:e}}}\n")).collect();
    fs::write(source.path("floats.jsonl"), lines).unwrap();
    copy(&Archive::new(source.path("")), &*source.database).await;
    source.assert_transfers_to(Engine::Sqlite).await;
}
