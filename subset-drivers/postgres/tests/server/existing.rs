//! Loads into tables that exist, with every level of rights.

use subset_core::{Spec, Triggers};
use subset_executor::{CopyOptions, Error, Existing};

use crate::support::*;

const SHOUT: &str = "
    CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name := upper(NEW.name); RETURN NEW; END';
    CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON staff FOR EACH ROW EXECUTE FUNCTION shout();";
const OWN_ALL: &str = "ALTER TABLE shops OWNER TO :own; ALTER TABLE staff OWNER TO :own; ALTER TABLE sales OWNER TO :own;
    GRANT CREATE ON SCHEMA public TO :own;";
const NAMES: &str = "SELECT string_agg(name, ' ' ORDER BY id) FROM staff";

fn shops(sales: u32) -> Db {
    Db::new(&format!("{SHOPS} {}", shop_rows(sales)))
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn triggers_are_held_off_and_put_back() {
    let source = shops(4);
    for (when, as_owner) in [("", false), ("ALWAYS", false), ("REPLICA", false), ("", true)] {
        let target = Db::new(&format!(
            "{SHOPS} {SHOUT} ALTER TABLE staff ENABLE {when} TRIGGER shout; {OWN_ALL}
            ALTER TABLE staff ALTER CONSTRAINT staff_shop_fkey DEFERRABLE INITIALLY DEFERRED"
        ));
        let before = target.dump(&["-s"]);
        copy_all(&source.admin(), &if as_owner { target.plain() } else { target.admin() })
            .await
            .unwrap();
        assert_eq!((target.sql(NAMES), target.dump(&["-s"])), ("Ann Bob".to_owned(), before));
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn triggers_that_cannot_be_held_off_fire_only_when_accepted() {
    let source = shops(4);
    for plain in [true, false] {
        let target = Db::new(&format!(
            "{SHOPS} {SHOUT} CREATE RULE lose AS ON INSERT TO sales DO INSTEAD NOTHING"
        ));
        target.grant_loading();
        let to = if plain { target.plain() } else { target.admin() };
        if plain {
            let refused = copy_all(&source.admin(), &to).await;
            assert!(
                matches!(&refused, Err(Error::Triggers { triggers }) if triggers == &["shout on public.staff"]),
                "{refused:?}"
            );
        }
        copy(&source.admin(), &to, &Spec::new().triggers(Triggers::Fire)).await.unwrap();
        assert_eq!(target.sql(&format!("{NAMES}; SELECT count(*) FROM sales")), "ANN BOB\n4");
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn constraints_that_triggers_enforce_still_hold_for_a_superuser() {
    let source = shops(4);
    for (constraint, words) in [
        ("UNIQUE (seller) DEFERRABLE", "duplicate key"),
        ("FOREIGN KEY (id) REFERENCES shops", "shops"),
    ] {
        let target = Db::new(&format!("{SHOPS} ALTER TABLE sales ADD {constraint}"));
        assert_fails(copy_all(&source.admin(), &target.admin()).await, words);
        assert_eq!(
            target.sql("SELECT count(*) FROM staff; SELECT nextval('sales_id_seq')"),
            "0\n1"
        );
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn sequences_need_their_right_and_never_move_down() {
    let (source, target) = (
        shops(4),
        Db::new(&format!(
            "{SHOPS} ALTER SEQUENCE shops_id_seq RESTART 50; ALTER SEQUENCE sales_id_seq RESTART 4"
        )),
    );
    target.grant_loading();
    target.sql("REVOKE ALL ON staff_id_seq FROM :own");
    assert_fails(
        copy_all(&source.admin(), &target.plain()).await,
        "ON SEQUENCE public.staff_id_seq",
    );
    target.sql("GRANT UPDATE ON staff_id_seq TO :own");
    copy_all(&source.admin(), &target.plain()).await.unwrap();
    assert_eq!(
        target.sql(
            "SELECT nextval('shops_id_seq'), nextval('staff_id_seq'), nextval('sales_id_seq')"
        ),
        "50|3|5"
    );
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn replace_never_reaches_another_table() {
    let source = shops(4);
    let (spec, options) =
        (Spec::new().filter("shops", "id = 1"), CopyOptions::new().existing(Existing::Replace));
    for (sales, plain) in [(10, true), (10, false), (60_000, true)] {
        let target = shops(sales);
        target.sql("CREATE TABLE badges (staff int REFERENCES staff ON DELETE CASCADE); INSERT INTO badges VALUES (2);
                    GRANT ALL ON ALL TABLES IN SCHEMA public TO :own; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO :own");
        let to = if plain { target.plain() } else { target.admin() };
        assert_fails(subset_executor::copy(&source.admin(), &to, &spec, &options).await, "badges");
        assert_eq!(
            target.sql("SELECT count(*) FROM badges; SELECT count(*) FROM sales"),
            format!("1\n{sales}")
        );
        target.sql("DROP TABLE badges");
        subset_executor::copy(&source.admin(), &to, &spec, &options).await.unwrap();
        assert_eq!(target.sql("SELECT count(*) FROM sales"), "2");
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn rebuild_restores_every_index_and_constraint() {
    let extras = "COMMENT ON INDEX sales_seller_idx IS 'kept'; ALTER TABLE shops CLUSTER ON shops_pkey;
        CREATE UNIQUE INDEX ON staff (lower(name)) WITH (fillfactor = 50); CREATE VIEW v AS SELECT id, name FROM staff GROUP BY id;
        ALTER TABLE staff ALTER CONSTRAINT staff_shop_fkey DEFERRABLE INITIALLY DEFERRED;";
    let source = shops(100);
    source.sql(extras);
    for plain in [true, false] {
        let target = Db::new(&format!("{SHOPS} {extras} {OWN_ALL}"));
        let index = "SELECT 'sales_pkey'::regclass::oid";
        let (before, to) = (target.sql(index), if plain { target.plain() } else { target.admin() });
        subset_executor::copy(&source.admin(), &to, &Spec::new(), &CopyOptions::new().rebuild())
            .await
            .unwrap();
        target.assert_dumps_as(&source);
        assert_ne!(target.sql(index), before);
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_refused_value_stays_out_of_the_error() {
    let source = Db::new(
        "CREATE TABLE t (id int PRIMARY KEY, at point); INSERT INTO t VALUES (1, '(1234,5678)')",
    );
    for definition in ["at inet", "at point CHECK (at[0] < 0)"] {
        let target = Db::new(&format!("CREATE TABLE t (id int PRIMARY KEY, {definition})"));
        let error = copy_all(&source.admin(), &target.admin()).await.unwrap_err();
        assert!(!format!("{error:?}").contains("1234"), "{error:?}");
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_materialised_view_that_falls_behind_is_reported() {
    let target = Db::new(&format!(
        "{SHOPS} CREATE VIEW names AS SELECT name FROM staff;
         CREATE MATERIALIZED VIEW roll AS TABLE names; CREATE MATERIALIZED VIEW apart AS SELECT 1"
    ));
    let report = copy_all(&shops(4).admin(), &target.admin()).await.unwrap();
    assert_eq!(report.left_out, ["the rows of materialised view roll: it existed, so refresh it"]);
}
