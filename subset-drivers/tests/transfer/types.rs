//! Each engine's own types: to every engine if they can go there, and else back to their own.

use subset_drivers::{CopyOptions, Error, Spec, archive::Archive, copy};

use crate::engine::{Engine, Scratch};

const POSTGRES_PORTABLE: &str = r#"
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
    CREATE TABLE portable (id bigserial PRIMARY KEY, code text NOT NULL UNIQUE, amount numeric(14,4),
        free numeric, ratio float8, weight real, flag boolean DEFAULT true, data bytea, day date,
        slot time, seen timestamp, at timestamptz DEFAULT now(), token uuid DEFAULT gen_random_uuid(),
        document jsonb, mood mood DEFAULT 'sad', tags text[], span interval, address inet, padded char(4),
        twice bigint GENERATED ALWAYS AS (id / 2) STORED);
    INSERT INTO portable VALUES
        (9223372036854775806, 'a', -9999999999.9999, 0.000000000001, 0.30000000000000004, 4.99, false, '\x00ff5c',
         '0001-01-01', '23:59:59.999999', '9999-12-31 23:59:59', '2040-01-31 13:05:00.25+05:30', DEFAULT,
         '{"a": [1.5, null, "é\n"]}', 'it''s ok', '{a,NULL,"b \"c\\"}', '1 year -2 days 00:00:03', '10.0.0.1/8', 'ab');
    INSERT INTO portable (code, document) VALUES ('A', 'null');
    CREATE TABLE uses (code varchar(5) REFERENCES portable (code) ON DELETE CASCADE, id smallint REFERENCES portable);
    INSERT INTO uses VALUES ('A', 1), ('a', NULL), ('a', NULL);"#;

const POSTGRES_OWN: &str = r#"
    CREATE TYPE pair AS (a int, b text);
    CREATE TABLE own (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, long numeric, ratio float8, weight real,
        day date, at timestamptz, slot time, zoned timetz, document json, grid int[], range tstzrange, pair pair,
        spot point, price money, bits varbit, page xml);
    INSERT INTO own VALUES
        (DEFAULT, 123456789012345678901234567890.123456789012345678900, '-0', 7.038531e-26, '0044-03-15 BC', 'infinity', '24:00', '13:05+02',
         E' {"a" : 1e999,\r\n "a":2}', '[0:1][2:2]={{1},{NULL}}', '[2024-01-31,)', '(1,"a,b")', '(0.1,2)', 12.34, '101', 'a <b/>'),
        (DEFAULT, 'NaN', 'NaN', '-Infinity', '12345-01-01', '1800-01-01 00:00+00', NULL, NULL, '"[1]"', '{}', 'empty', '(,)', NULL, NULL, '', NULL);"#;

const MYSQL_PORTABLE: &str = r#"SET NAMES utf8mb4; SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
    CREATE TABLE portable (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, tiny tinyint unsigned DEFAULT 3, flag boolean,
        bits bit(10) DEFAULT b'101', amount decimal(12,2), weight float, made year, size enum('s','it''s') DEFAULT 's', extras set('a','b'),
        legacy varchar(9) CHARACTER SET latin1, code binary(2), slot time(3), seen datetime(6), at timestamp NULL DEFAULT CURRENT_TIMESTAMP,
        document json, spot point, KEY by_size (size));
    INSERT INTO portable VALUES (0, 255, 1, 1023, -0.5, 0.1, 2006, 'it''s', 'a,b', 'é', X'00ff', '13:05:00.25',
        '2024-01-31 13:05:00.000001', '2024-01-31 13:05:00', '{"a": [1.5, null]}', POINT(1, 2));
    INSERT INTO portable () VALUES ();
    CREATE TABLE uses (id bigint unsigned, size int, KEY by_size (size), FOREIGN KEY (id) REFERENCES portable (id));
    INSERT INTO uses VALUES (0, 1);"#;

const MYSQL_OWN: &str = "SET sql_mode = '';
    CREATE TABLE own (id bigint unsigned PRIMARY KEY, flag boolean, bits bit(64), day date, at timestamp NULL, slot time, long_one decimal(65,30));
    INSERT INTO own VALUES (18446744073709551615, 7, 18446744073709551615, '2024-00-00', '0000-00-00 00:00:00', '-838:59:59', 1 / 3);";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn portable_values_reach_every_engine() {
    for (engine, script) in [(Engine::Postgres, POSTGRES_PORTABLE), (Engine::MySql, MYSQL_PORTABLE)]
    {
        let source = engine.with(script);
        for target in Engine::ALL {
            // MariaDB has none of MySQL's default collations.
            if (engine, target) != (Engine::MySql, Engine::MariaDb) {
                source.assert_transfers_to(target).await;
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn an_engines_own_values_return_to_it_and_are_refused_elsewhere() {
    for (engine, script) in
        [(Engine::Postgres, POSTGRES_OWN), (Engine::MySql, MYSQL_OWN), (Engine::MariaDb, MYSQL_OWN)]
    {
        let source = engine.with(script);
        source.assert_transfers_to(engine).await;
        let target = Engine::Sqlite.blank();
        let outcome =
            copy(&*source.database, &*target.database, &Spec::new(), &CopyOptions::new()).await;
        assert!(
            matches!(&outcome, Err(Error::Value { key, .. }) if key.starts_with("id = 1")),
            "{outcome:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn created_tables_count_on_and_have_their_defaults() {
    let source = Engine::Sqlite.with(
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, title TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'it''s new',
             votes INT NOT NULL DEFAULT -1, at DATETIME NOT NULL DEFAULT (datetime('now')));
         CREATE INDEX plain ON posts (votes); CREATE INDEX folded ON posts (lower(title));
         INSERT INTO posts (id, title) VALUES (41, 'old');",
    );
    for engine in [Engine::Postgres, Engine::MySql, Engine::MariaDb] {
        let target = engine.blank();
        assert_eq!(left_out(&source, &target).await, ["index folded on posts"]);
        target.execute("INSERT INTO posts (title) VALUES ('new');");
        assert_eq!(
            target.count("posts WHERE id = 42 AND state = 'it''s new' AND votes = -1"),
            1,
            "{engine:?}"
        );
    }
}

/// Copies everything, and returns what was left out.
async fn left_out(source: &Scratch, target: &Scratch) -> Vec<String> {
    let (spec, options) = (Spec::new(), CopyOptions::new());
    let outcome = copy(&*source.database, &*target.database, &spec, &options).await;
    outcome.unwrap_or_else(|error| panic!("to {:?}: {error}", target.engine)).left_out
}

/// Copies a table `t` whose row 1 holds its defaults, and checks that the copy's give the same row.
async fn assert_defaults_arrive(source: &Scratch, engine: Engine) -> Vec<String> {
    let target = engine.blank();
    let left_out = left_out(source, &target).await;
    target.execute("DELETE FROM t; INSERT INTO t (id) VALUES (1);");
    source.assert_same_rows(&target, "as defaults").await;
    left_out
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn created_tables_keep_postgres_defaults_keys_and_wide_rows() {
    let wide: String = (0..60).map(|number| format!(", c{number} varchar(50)")).collect();
    let source = Engine::Postgres.with(format!(
        r#"CREATE EXTENSION citext; CREATE DOMAIN email AS citext DEFAULT 'A@b';
        CREATE TABLE t (id int PRIMARY KEY, class text DEFAULT 'App\Models\User', mixed text DEFAULT 'it''s \ é😀',
            short varchar(9) DEFAULT 'a\b', document jsonb DEFAULT '{{"a":"x\"y"}}', data bytea DEFAULT '\x00ff', email email);
        CREATE INDEX words ON t USING gin (document); INSERT INTO t (id) VALUES (1);
        CREATE TABLE wide (code text UNIQUE, email email UNIQUE {wide}); INSERT INTO wide VALUES ('a', 'A'), ('a ', 'B');"#
    ));
    for engine in [Engine::MySql, Engine::MariaDb, Engine::Sqlite] {
        assert_eq!(assert_defaults_arrive(&source, engine).await, ["index words on public.t"]);
        let target = engine.blank();
        left_out(&source, &target).await;
        assert_eq!(target.count("wide WHERE code = 'a' OR email = 'a'"), 1, "{engine:?}");
        assert_eq!(target.count("wide WHERE email = 'b'"), 1, "{engine:?}");
    }
    source.assert_transfers_to(Engine::MariaDb).await;
    source.assert_transfers_to(Engine::Postgres).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn created_tables_keep_mysql_defaults_and_list_what_they_lack() {
    for from in [Engine::MySql, Engine::MariaDb] {
        let source = from.with(
            r#"SET NAMES utf8mb4;
            CREATE TABLE t (id int PRIMARY KEY, class varchar(20) DEFAULT 'App\\Models', face varchar(9) NOT NULL DEFAULT '😀?',
                data varbinary(4) DEFAULT 0x00ff, padded binary(3) NOT NULL DEFAULT 0x0100, mixed text DEFAULT ('x''y \\ é😀'),
                large blob DEFAULT ('ab'), at datetime ON UPDATE CURRENT_TIMESTAMP, FULLTEXT words (class), KEY start (class(3)));
            INSERT INTO t (id) VALUES (1);"#,
        );
        for engine in Engine::ALL {
            let left_out = assert_defaults_arrive(&source, engine).await;
            let expected =
                ["ON UPDATE CURRENT_TIMESTAMP of t.at", "index start on t", "index words on t"];
            assert!(engine.dialect() == from.dialect() || left_out == expected, "{left_out:?}");
        }
    }
    let empty = Engine::MySql.with(
        "CREATE TABLE t (data binary(2) NOT NULL DEFAULT 0x0001, ratio float DEFAULT 1.2345678);",
    );
    let target = Engine::Postgres.blank();
    assert_eq!(left_out(&empty, &target).await, ["the default of public.t.data"]);
    target.execute("INSERT INTO t (data) VALUES ('');");
    assert_eq!(target.count("t WHERE ratio = '1.2345678'"), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn created_tables_pass_between_mysql_and_mariadb() {
    let source = Engine::MariaDb.with(
        "CREATE TABLE t (id uuid PRIMARY KEY DEFAULT uuid(), note text DEFAULT 'x', document json DEFAULT '{}',
             day date DEFAULT curdate(), token char(36) DEFAULT uuid(), address inet6 DEFAULT '::1', old inet4 DEFAULT '10.0.0.1',
             code varchar(4) COLLATE utf8mb4_nopad_bin, at datetime(3) DEFAULT now(3) ON UPDATE now(3));
         CREATE TABLE uses (id uuid REFERENCES t (id)); INSERT INTO t () VALUES (); INSERT INTO uses SELECT id FROM t;",
    );
    let target = Engine::MySql.blank();
    let lost = left_out(&source, &target).await;
    assert!(lost.contains(&"the type uuid of t.id, which is char(36) here".into()), "{lost:?}");
    let id = "SELECT id FROM uses;";
    assert_eq!(target.execute(id), source.execute(id));
    target.execute("INSERT INTO t () VALUES ();");
    let expected =
        "t WHERE note = 'x' AND document = '{}' AND day IS NOT NULL AND length(token) = 36
        AND address = '::1' AND old = '10.0.0.1'";
    assert_eq!(target.count(expected), 2);

    let source = Engine::MySql.with(
        "CREATE TABLE t (email varchar(20), id binary(16) DEFAULT (uuid_to_bin(uuid())),
             UNIQUE KEY one ((lower(email))), KEY two ((upper(email))), CHECK (email <> 'it''s'));",
    );
    let target = Engine::MariaDb.blank();
    let lost = left_out(&source, &target).await;
    assert_eq!(lost.iter().filter(|it| it.ends_with("index an expression")).count(), 2, "{lost:?}");
    target.execute("INSERT INTO t () VALUES ();");
    assert_eq!(target.count("t WHERE length(id) = 16"), 1);

    let source = Engine::MariaDb.with("CREATE TABLE notes (body text UNIQUE);");
    let target = Engine::MySql.blank();
    let outcome =
        copy(&*source.database, &*target.database, &Spec::new(), &CopyOptions::new()).await;
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains("table notes") && message.contains("DDL differs"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers and their clients"]
async fn dbgates_spellings_load_into_postgres() {
    let target = Engine::Postgres.with("CREATE TABLE t (id bigint, n numeric, at timestamptz, doc json, tags text[], span interval, spot point);");
    let lines = r#"{"__isStreamHeader":true,"pureName":"t","columns":[]}
        {"id":{"$bigint":"9223372036854775807"},"n":{"$decimal":"1234567890123456789.123"},"at":"2024-01-31 11:05:00+00","doc":"x","tags":["a","b c"],"span":{"years":1,"days":-2,"seconds":1,"milliseconds":500.25},"spot":{"x":1,"y":2.5}}"#;
    std::fs::write(target.path("t.jsonl"), lines).unwrap();
    crate::engine::copy(&Archive::new(target.path("")), &*target.database).await;
    let expected = r#"t WHERE id = 9223372036854775807 AND n = 1234567890123456789.123 AND at = '2024-01-31 11:05Z'
        AND doc::text = '"x"' AND tags = '{a,"b c"}' AND span = '1 year -2 days +00:00:01.50025' AND spot ~= '(1,2.5)'"#;
    assert_eq!(target.count(expected), 1);
}
