//! Every value arrives as it was stored, or the run fails.

use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{Column, Kind, Query, Rows, Spec, TableName, Value};
use subset_executor::{
    Database, Error, Failure,
    driver::{Batch, Input, Read, TableState},
};

use crate::support::{Pair, load_all};

const TYPES: &str = r#"
    CREATE TABLE kinds (
        id INT AUTO_INCREMENT PRIMARY KEY, big BIGINT UNSIGNED, flag BOOLEAN, one BIT(1), bits BIT(64),
        small FLOAT, wide DOUBLE, exact DECIMAL(65,30), padded DECIMAL(6,2) ZEROFILL, year YEAR,
        day DATE, span TIME(6), local DATETIME(6), instant TIMESTAMP(3) NULL,
        choice ENUM('2', '1', 'it''s', 'a,b\\', 'é'), choices SET('x', 'y'), document JSON, shape GEOMETRY,
        fixed BINARY(3), bytes BLOB, note TEXT CHARACTER SET utf8mb4, western VARCHAR(9) CHARACTER SET latin1,
        sixteen VARCHAR(9) CHARACTER SET utf16, hidden INT INVISIBLE DEFAULT 4,
        doubled DOUBLE AS (small * 2) STORED)"#;

const TYPED_ROWS: &str = r#"
    SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+05:30';
    INSERT INTO kinds VALUES
    (0, 18446744073709551615, 2, 1, 18446744073709551615, 1.2345678, 0.1e0 + 0.2e0,
     -12345678901234567890123456789012345.000000000000000000000000000001, 1.5, 0,
     '0000-00-00', '-838:59:59', '2024-02-31 00:00:00.000001', '0000-00-00 00:00:00',
     '1', 'x,y', '{"a": [1.5, null, "\\n😀"], "b": 18446744073709551615}', ST_GeomFromText('POINT(1 2)', 4326),
     X'00', X'00275c0a0d1aff', 'a''\\\n\0\Z; -- 😀 ', X'e980', '😀', DEFAULT),
    (1, 0, 1, 0, 49, 3.4028234e38, -1.7976931348623157e308, 0, 0, 2155,
     '2024-00-01', '-00:00:00.5', '9999-12-31 23:59:59.999999', '2024-03-31 02:30:00.250',
     'a,b\\', '', 'null', ST_GeomFromText('GEOMETRYCOLLECTION EMPTY'), X'', X'', '', '', '', DEFAULT);
    INSERT INTO kinds (id, small, wide, choice, hidden) VALUES (2, 1e-45, 5e-324, 'é', NULL), (3, 0, 0, 'it''s', 5)"#;

const ALL_KINDS: &str = "SELECT kinds.*, hidden, HEX(western), UNIX_TIMESTAMP(instant) FROM kinds";

/// Once as the tuples that pass through, and once as decoded rows.
pub async fn every_type_arrives_exactly(pair: &Pair) {
    pair.source.execute(&format!("{TYPES}; {TYPED_ROWS}")).await;
    pair.copy(Spec::new()).await.unwrap();
    pair.assert_same(ALL_KINDS).await;

    pair.target.execute("DELETE FROM kinds").await;
    let source = pair.source.database.source().await.unwrap();
    let load = load_all(source.schema().await.unwrap(), TableState::Empty);
    let table = &load.schema.tables[0];
    let columns: Vec<_> = table.columns.iter().filter(|it| it.is_writable()).cloned().collect();
    let names = subset_core::Dialect::MySql.quote_list(columns.iter().map(|column| &column.name));
    let read =
        Read::new(table.name.clone(), columns.into(), vec![format!("SELECT {names} FROM kinds")]);
    let batches: Vec<_> = source.read(read.clone()).try_collect().await.unwrap();
    let [Batch::Rows(rows)] = &batches[..] else { panic!("one batch of decoded rows") };
    assert_eq!(rows.get(0, 1), "18446744073709551615".into());
    assert_eq!([2, 3, 4].map(|at| rows.get(1, at)), [true.into(), false.into(), 49.into()]);
    assert_eq!(
        [11, 13].map(|at| rows.get(1, at)),
        ["-00:00:00.5", "2024-03-30 21:00:00.25+00:00"].map(Value::from)
    );
    let target = pair.target.database.target().await.unwrap();
    target.begin(&load).await.unwrap();
    let batches = stream::iter(batches).map(Ok).boxed();
    let input = Input { table: read.table, columns: read.columns, format: None, batches };
    target.insert(vec![input]).await.unwrap();
    target.commit().await.unwrap();
    pair.assert_same(ALL_KINDS).await;
}

pub async fn text_keeps_bytes_that_unicode_would_lose(pair: &Pair) {
    let two_codes_for_one_sign =
        "CREATE TABLE signs (sign CHAR(1) CHARACTER SET cp932, note TEXT CHARACTER SET utf8mb4);
        INSERT INTO signs VALUES (X'8790', 'é'), (X'81e0', '😀')";
    pair.source.execute(two_codes_for_one_sign).await;
    pair.copy(Spec::new()).await.unwrap();
    pair.assert_same("SELECT HEX(sign), note FROM signs ORDER BY 1").await;
}

pub async fn a_value_that_would_be_cut_is_an_error(pair: &Pair) {
    pair.target.execute("CREATE TABLE narrow (price DECIMAL(3,1), code VARCHAR(2), western TEXT CHARACTER SET latin1)").await;
    // Strict mode lets the first two through with a note.
    for (column, value) in
        [("price", "1.25"), ("code", "ab "), ("code", "secret"), ("western", "secret😀")]
    {
        let (target, load) = pair.target.merging().await;
        let table = &load.schema.tables[0];
        let mut rows = Rows::new([table.get(column).unwrap().clone()]);
        rows.push(value.into());
        let input = Input {
            table: table.name.clone(),
            columns: rows.columns().clone(),
            format: None,
            batches: stream::iter([Ok(Batch::Rows(rows))]).boxed(),
        };
        let error = target.insert(vec![input]).await.unwrap_err();
        assert!(matches!(error, Error::Database { failure: Failure::Data, .. }), "{error}");
        let message = error.to_string();
        assert!(message.contains(column) && !message.contains("secret"), "{message}");
    }
}

pub async fn an_update_leaves_automatic_timestamps_alone(pair: &Pair) {
    pair.target
        .execute(
            "CREATE TABLE staff (id INT PRIMARY KEY, boss INT, changed DATETIME ON UPDATE CURRENT_TIMESTAMP);
             INSERT INTO staff VALUES (1, NULL, '2001-01-01'), (2, NULL, '2001-01-01')",
        )
        .await;
    let (target, _) = pair.target.merging().await;
    let mut rows = Rows::new(["id", "boss"].map(|name| Column::new(name, Kind::INTEGER)));
    rows.extend([1, 2, 2, 1].map(Value::from));
    target.update(&TableName::bare("staff"), 1, rows).await.unwrap();
    target.commit().await.unwrap();
    assert_eq!(
        pair.target.text("SELECT CONCAT(boss, ' ', YEAR(changed)) FROM staff").await,
        "2 2001,1 2001"
    );
}

pub async fn keys_match_as_their_collation_says(pair: &Pair) {
    pair.source
        .execute(
            "CREATE TABLE teams (code VARCHAR(9) COLLATE latin1_swedish_ci PRIMARY KEY, size INT);
             CREATE TABLE players (id INT PRIMARY KEY, team VARCHAR(9) COLLATE latin1_swedish_ci NOT NULL,
                 FOREIGN KEY (team) REFERENCES teams (code));
             INSERT INTO teams VALUES ('é\\\\', 1), ('b', 2); INSERT INTO players VALUES (1, 'É\\\\ '), (2, 'B')",
        )
        .await;
    pair.copy(Spec::new().filter("teams", "size = 1")).await.unwrap();
    assert_eq!(pair.target.text("SELECT team FROM players").await, "É\\ ");
}

pub async fn a_statement_past_the_packet_limit_is_explained(pair: &Pair) {
    let limit = pair.source.text("SELECT @@max_allowed_packet").await.parse().unwrap();
    let source = pair.source.database.source().await.unwrap();
    let long = Query::integers(format!("SELECT 1{}", " ".repeat(limit)), 1);
    let error = source.query(long).try_next().await.unwrap_err();
    assert!(error.to_string().contains("max_allowed_packet"), "{error}");
    source.query(Query::integers("SELECT 1", 1)).try_next().await.unwrap().unwrap();
}
