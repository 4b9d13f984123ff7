//! Missing tables are created as the source has them, with what belongs to them and no more.

use subset_core::Spec;

use crate::support::*;

pub const DEFINITIONS: &str = include_str!("definitions.sql");

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_whole_copy_dumps_as_its_source_small_or_large() {
    for sales in [10, 60_000] {
        let (source, target) =
            (Db::new(&format!("{DEFINITIONS} {SHOPS} {}", shop_rows(sales))), Db::new(""));
        let report = copy_all(&source.admin(), &target.admin()).await.unwrap();
        assert_eq!(report.left_out, [""; 0]);
        target.assert_dumps_as(&source);
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn partitions_heirs_and_materialised_views_follow_the_filter() {
    let (source, target) = (Db::new(DEFINITIONS), Db::new(""));
    let spec = Spec::new().filter("owners", "name = 'Ann'").filter("heirs", "false");
    copy(&source.admin(), &target.admin(), &spec).await.unwrap();
    assert_eq!(
        target.sql("SELECT tableoid::regclass, id FROM events ORDER BY id"),
        "events_old|1\nevents_new_0|3"
    );
    assert_eq!(
        target.sql("SELECT count(*) FROM notes; TABLE tally; SELECT nextval('unowned')"),
        "2\n1\n2"
    );
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn links_to_other_servers_and_other_schemas_stay_behind() {
    let source = Db::new(
        "CREATE EXTENSION postgres_fdw; CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw;
         CREATE USER MAPPING FOR PUBLIC SERVER remote OPTIONS (password 'hunter');
         CREATE FOREIGN TABLE far (id int) SERVER remote; CREATE VIEW near AS TABLE far;
         CREATE SCHEMA private; CREATE TYPE private.needed AS ENUM ('a'); CREATE TYPE private.spare AS ENUM ('a');
         CREATE TABLE private.secrets (id serial PRIMARY KEY); CREATE VIEW peek AS TABLE private.secrets;
         CREATE TABLE kept (id int DEFAULT nextval('private.secrets_id_seq'), kind private.needed, secret int REFERENCES private.secrets);
         INSERT INTO kept VALUES (7, 'a', NULL); GRANT SELECT ON kept TO :own; GRANT USAGE ON SCHEMA private TO :own",
    );
    let target = Db::new("");
    let report =
        copy(&source.plain(), &target.admin(), &Spec::new().schemas(["public"])).await.unwrap();
    let dump = target.dump(&[]).join("\n");
    for absent in ["hunter", "remote", "fdw", "VIEW", "spare", "TABLE private", "FOREIGN"] {
        assert!(!dump.contains(absent), "{absent} in {dump}");
    }
    assert_eq!(target.sql("INSERT INTO kept DEFAULT VALUES RETURNING id"), "8");
    assert!(
        report.left_out.iter().any(|entry| entry.starts_with("view public.peek")),
        "{report:?}"
    );
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn objects_that_the_target_has_are_left_as_they_are() {
    let source = Db::new(
        "CREATE EXTENSION pg_buffercache; CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'; COMMENT ON FUNCTION f IS 'new';
         CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t VALUES (5)",
    );
    let target = Db::new(
        "GRANT CREATE ON SCHEMA public TO :own; SET ROLE :own;
         CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 2'; CREATE SEQUENCE t_id_seq START 100",
    );
    let report = copy_all(&source.admin(), &target.plain()).await.unwrap();
    assert_eq!(
        target.sql("SELECT f(), obj_description('f'::regproc), nextval('t_id_seq'), id FROM t"),
        "2||100|5"
    );
    assert!(
        matches!(&report.left_out[..], [only] if only.contains("pg_buffercache")),
        "{report:?}"
    );
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn without_pg_dump_only_existing_tables_load() {
    let (source, target) = (Db::new(&format!("{SHOPS} {}", shop_rows(4))), Db::new(""));
    let from = source.admin().with_pg_dump("absent-pg_dump");
    assert_fails(copy_all(&from, &target.admin()).await, "postgresql-client");
    target.sql(SHOPS);
    copy_all(&from, &target.admin()).await.unwrap();
    target.assert_dumps_as(&source);
}
