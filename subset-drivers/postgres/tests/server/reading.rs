//! The source: one snapshot, no writes, and no row hidden in silence.

use std::time::Duration;

use futures::{TryStreamExt, future::try_join_all};
use subset_core::{Column, Kind, Query, Spec, Value};
use subset_executor::{
    CopyOptions, Database, Result, count,
    driver::{Read, Source},
};

use crate::support::*;

async fn number(source: &dyn Source, sql: &str) -> Result<Value<'static>> {
    let batches: Vec<_> = source.query(Query::integers(sql, 1)).try_collect().await?;
    Ok(batches[0].get(0, 0).into_owned())
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn readers_opened_later_share_the_snapshot_and_cannot_write() {
    let db = Db::new("CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES");
    let source = db.admin().source().await.unwrap();
    db.sql("INSERT INTO t DEFAULT VALUES");
    assert_fails(number(&*source, "SELECT nextval('t_id_seq')").await, "read-only");
    let counts = (0..4).map(|_| number(&*source, "SELECT count(*) FROM t, pg_sleep(0.3)"));
    assert_eq!(try_join_all(counts).await.unwrap(), vec![Value::Int(1); 4]);
    db.until("SELECT count(*) FROM pg_stat_activity WHERE datname = :'own' AND application_name = 'subset'", "4").await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_table_truncated_since_the_snapshot_is_not_taken_for_empty() {
    let db = Db::new("CREATE TABLE t AS SELECT 1 AS id");
    let source = db.admin().source().await.unwrap();
    db.sql("TRUNCATE t");
    assert_fails(source.check_readable(&["public.t".into()]).await, "truncated");
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn missing_rights_and_row_security_are_errors() {
    let source = Db::new(
        "CREATE TABLE t AS SELECT 1 AS id; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE TABLE u (id int)",
    );
    let target = Db::new("");
    source.sql("GRANT SELECT ON t, u TO :own");
    assert_fails(copy_all(&source.plain(), &target.admin()).await, "BYPASSRLS");
    source.sql("ALTER ROLE :own BYPASSRLS; REVOKE SELECT ON u FROM :own");
    assert_fails(copy_all(&source.plain(), &target.admin()).await, "public.u: permission denied");
    source.sql("GRANT SELECT (id) ON u TO :own");
    assert_eq!(copy_all(&source.plain(), &target.admin()).await.unwrap().rows(), 1);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_predicate_means_what_it_means_in_psql() {
    let source = Db::new(
        "CREATE SCHEMA app; CREATE FUNCTION app.wanted(int) RETURNS bool LANGUAGE sql AS 'SELECT $1 < 3';
         CREATE TABLE t (id int PRIMARY KEY, at timestamptz);
         INSERT INTO t VALUES (1, '2024-01-31 20:00+00'), (2, '2024-02-01 20:00+00'), (3, '2024-01-31 20:00+00');
         ALTER DATABASE :own SET search_path = app, public; ALTER DATABASE :own SET TimeZone = 'Asia/Tokyo';
         ALTER DATABASE :own SET DateStyle = 'SQL, DMY'",
    );
    let target = Db::new("");
    let spec = Spec::new().filter("t", "wanted(id) AND at::date = '01/02/2024' -- a comment");
    copy(&source.admin(), &target.admin(), &spec).await.unwrap();
    assert_eq!(target.sql("SELECT id FROM t"), "1");
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_filter_that_is_no_condition_is_named() {
    let (source, spec) = (Db::new("CREATE TABLE t (id int)"), Spec::new().filter("t", "42"));
    let error = count(&source.admin(), &spec, &CopyOptions::new()).await.unwrap_err().to_string();
    for words in ["where", "public.t", "must be true or false", "of type integer"] {
        assert!(error.contains(words) && !error.contains("AND"), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn an_array_with_its_own_separator_is_not_split_at_commas() {
    // PostGIS's geometries are separated by colons, as boxes are by semicolons.
    let db = Db::new(
        "CREATE DOMAIN area AS box; CREATE DOMAIN size AS int; CREATE TABLE t (a area[], b size[])",
    );
    let schema = db.admin().source().await.unwrap().schema().await.unwrap();
    let kinds: Vec<_> = schema.tables[0].columns.iter().map(|column| &column.kind).collect();
    assert!(matches!(kinds[..], [Kind::Other, Kind::Array { .. }]), "{kinds:?}");
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn dense_keys_choose_the_same_rows_anywhere_in_their_range() {
    for (kind, start) in [("smallint", -3000), ("bigint", i64::MIN), ("bigint", i64::MAX - 6000)] {
        let source = Db::new(&format!(
            "CREATE TABLE parents (id {kind} PRIMARY KEY, n int); CREATE TABLE children (id {kind} REFERENCES parents);
             INSERT INTO parents SELECT {start}::numeric + n, n FROM generate_series(0, 6000) n;
             INSERT INTO children SELECT id FROM parents UNION ALL SELECT NULL; ANALYZE"
        ));
        let (target, filter) = (Db::new(""), "n % 3 = 0 AND n NOT BETWEEN 4000 AND 5990");
        copy(&source.admin(), &target.admin(), &Spec::new().filter("parents", filter))
            .await
            .unwrap();
        let expected = source.sql(&format!("SELECT id FROM parents WHERE {filter} ORDER BY 1"));
        for table in ["parents", "children"] {
            assert_eq!(target.sql(&format!("SELECT id FROM {table} ORDER BY 1")), expected);
        }
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_read_keeps_the_only_connection_between_its_statements() {
    let db = Db::new("ALTER ROLE :own CONNECTION LIMIT 1");
    let source = db.plain().source().await.unwrap();
    let read = |statements: usize| {
        let selects = vec!["SELECT generate_series(1, 50000)".to_owned(); statements];
        source.read(Read::new("t".into(), [Column::new("n", Kind::INTEGER)].into(), selects))
    };
    let (mut loading, mut ahead) = (read(2), read(1));
    let mut rows = loading.try_next().await.unwrap().unwrap().row_count();
    let finish = async {
        while let Some(batch) = loading.try_next().await.unwrap() {
            rows += batch.row_count();
        }
    };
    let both = futures::future::join(finish, ahead.try_next());
    let (_, first) =
        tokio::time::timeout(Duration::from_secs(60), both).await.expect("no deadlock");
    assert!(rows == 100_000 && first.unwrap().is_some());
}
