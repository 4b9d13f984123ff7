//! What a run does to its target besides storing rows: DDL, triggers and counters.

use subset_core::{Dialect, Spec, Triggers};
use subset_executor::{CopyOptions, Error, copy};

use super::{
    introspection::references,
    pair::{expect, refusal, replacing, run, run_with},
    samples::{JANES, janes, orgs, shop, top_down},
};
use crate::conformance::{
    Case, Rights, cases,
    data::Data,
    lab::Lab,
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![
        created_tables_have_their_constraints_indexes_and_views,
        existing_tables_keep_their_definition,
        a_database_is_not_copied_onto_itself,
        triggers_are_created_after_the_rows,
        existing_triggers_are_held_off_or_named,
        triggers_fire_when_the_spec_accepts_them,
        counters_end_past_the_copied_keys,
        counters_never_move_down,
        a_target_one_migration_ahead_is_loaded,
        a_column_that_only_one_side_needs_is_named,
        a_value_is_never_cut_or_rounded,
        a_reference_that_only_the_target_declares_is_kept_intact
    ]
}

async fn created_tables_have_their_constraints_indexes_and_views(lab: Lab) {
    let data = shop().unique("customers", "name, address_id");
    let (source, target) = (lab.database(&data).await, lab.blank().await);
    source.execute("CREATE INDEX by_total ON orders (total)").await;
    source.execute("CREATE TABLE notes (id integer PRIMARY KEY, size integer DEFAULT 7)").await;
    source.execute("CREATE VIEW big_orders AS SELECT id FROM orders WHERE total > 100").await;
    expect(&source, &target, &janes(), &data.subset(JANES)).await;

    let (original, created) = (source.schema().await, target.schema().await);
    assert_eq!(references(&created), references(&original));
    assert_eq!(created.references.len(), 4);
    for (created, original) in created.tables.iter().zip(&original.tables) {
        assert_eq!(created.columns, original.columns);
        assert_eq!(created.primary_key, original.primary_key);
        assert_eq!(created.indexes, original.indexes);
    }
    // The view must read the target's own table.
    assert_eq!(target.integers("SELECT id FROM big_orders ORDER BY id").await, [1, 3]);
    target.execute("INSERT INTO notes (id) VALUES (1)").await;
    assert_eq!(target.integers("SELECT size FROM notes").await, [7]);
    assert!(target.try_execute("INSERT INTO customers VALUES (9, 'Jane', 1)").await.is_err());
}

async fn existing_tables_keep_their_definition(lab: Lab) {
    let source = lab.database(&orgs()).await;
    for options in [CopyOptions::new(), CopyOptions::new().rebuild()] {
        let target = lab.database(&orgs().emptied()).await;
        target.execute("CREATE INDEX by_org ON users (org_id, id)").await;
        let before = target.schema().await;
        run_with(&source, &target, &Spec::new(), &options).await.must("copying");
        target.assert_holds(&orgs()).await;
        let after = target.schema().await;
        assert_eq!(after.references, before.references);
        for (after, before) in after.tables.iter().zip(&before.tables) {
            assert_eq!((&after.columns, &after.indexes), (&before.columns, &before.indexes));
        }
    }
}

async fn a_database_is_not_copied_onto_itself(lab: Lab) {
    let source = lab.database(&shop()).await;
    let alias = lab.harness.connect_by_alias(&source.name).must("connecting");
    for target in [source.database.clone(), alias] {
        let error = refusal(copy(&*source.database, &*target, &janes(), &replacing()).await, &[]);
        assert!(matches!(error, Error::SameDatabase), "{error:?}");
    }
    source.assert_holds(&shop()).await;
}

/// Makes each insert into `orgs`, and each update, add a row to a new table `audit`.
async fn add_audit_triggers(lab: &Lab, database: &Scratch) {
    database.execute("CREATE TABLE audit (org integer)").await;
    if lab.dialect() == Dialect::Postgres {
        let function = "CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN INSERT INTO public.audit VALUES (NEW.id); RETURN NEW; END $$";
        database.execute(function).await;
    }
    for event in ["insert", "update"] {
        let start = format!("CREATE TRIGGER audit_{event}");
        let each_row = format!("{start} AFTER {event} ON orgs FOR EACH ROW");
        let trigger = match lab.dialect() {
            Dialect::Postgres => format!("{each_row} EXECUTE FUNCTION record()"),
            Dialect::SqlServer => {
                format!(
                    "{start} ON orgs AFTER {event} AS INSERT INTO audit SELECT id FROM inserted"
                )
            }
            _ => format!("{each_row} BEGIN INSERT INTO audit VALUES (NEW.id); END"),
        };
        database.execute(&trigger).await;
    }
}

/// Fails unless the triggers have never fired, and fire now.
async fn assert_triggers_rested(target: &Scratch) {
    target.execute("INSERT INTO orgs VALUES (9, NULL)").await;
    assert_eq!(target.integers("SELECT org FROM audit").await, [9], "{}", target.label);
}

async fn triggers_are_created_after_the_rows(lab: Lab) {
    let (source, target) = (lab.database(&orgs()).await, lab.blank().await);
    add_audit_triggers(&lab, &source).await;
    expect(&source, &target, &Spec::new(), &orgs()).await;
    assert_triggers_rested(&target).await;
}

async fn existing_triggers_are_held_off_or_named(lab: Lab) {
    let source = lab.database(&orgs()).await;
    for plain in [false, true] {
        let mut target = lab.database(&orgs().emptied()).await;
        add_audit_triggers(&lab, &target).await;
        if plain {
            let Some(restricted) = target.with_rights(Rights::Load).await else { continue };
            target = restricted;
        }
        match run(&source, &target, &Spec::new()).await {
            Ok(_) => target.assert_holds(&orgs()).await,
            refused => {
                let error = refusal(refused, &["orgs"]);
                assert!(matches!(error, Error::Triggers { .. }), "{}: {error:?}", target.label);
                target.assert_holds(&orgs().emptied()).await;
            }
        }
        assert_triggers_rested(&target).await;
    }
}

async fn triggers_fire_when_the_spec_accepts_them(lab: Lab) {
    let (source, target) = (lab.database(&orgs()).await, lab.database(&orgs().emptied()).await);
    add_audit_triggers(&lab, &target).await;
    expect(&source, &target, &Spec::new().triggers(Triggers::Fire), &orgs()).await;
    assert_eq!(target.integers("SELECT DISTINCT org FROM audit ORDER BY org").await, [1, 2, 3]);
}

fn tickets() -> Data {
    Data::new().table("tickets", "id serial, title text", "5, a | 70, b | 900, c")
}

async fn next_ticket(target: &Scratch) -> i64 {
    target.execute("INSERT INTO tickets (title) VALUES ('new')").await;
    target.integers("SELECT id FROM tickets WHERE title = 'new'").await[0]
}

async fn counters_end_past_the_copied_keys(lab: Lab) {
    let source = lab.database(&tickets()).await;
    for target in lab.targets(&tickets()).await {
        let spec = top_down("tickets", "id < 100");
        expect(&source, &target, &spec, &tickets().subset("tickets: 5 70")).await;
        let next = next_ticket(&target).await;
        assert!(next > 70, "{}: the next key is {next}", target.label);
    }
}

async fn counters_never_move_down(lab: Lab) {
    let (source, target) = (lab.database(&tickets()).await, lab.blank().await);
    if lab.dialect() == Dialect::Sqlite {
        let script = "CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT);
                      INSERT INTO tickets VALUES (900, 'c')";
        target.execute(script).await;
    } else {
        run(&source, &target, &Spec::new()).await.must("copying");
    }
    run_with(&source, &target, &top_down("tickets", "id = 5"), &replacing())
        .await
        .must("replacing");
    let next = next_ticket(&target).await;
    assert!(next > 900, "the next key is {next}");
}

async fn a_target_one_migration_ahead_is_loaded(lab: Lab) {
    let (source, target) = (lab.database(&tickets()).await, lab.blank().await);
    let ahead = "CREATE TABLE tickets (note varchar(9), title varchar(99) NOT NULL,
        state integer NOT NULL DEFAULT 3, id bigint NOT NULL PRIMARY KEY)";
    target.execute(ahead).await;
    let expected = Data::new().table(
        "tickets",
        "note text null, title text, state, id bigint",
        "NULL, a, 3, 5 | NULL, b, 3, 70 | NULL, c, 3, 900",
    );
    expect(&source, &target, &Spec::new(), &expected).await;
}

async fn a_column_that_only_one_side_needs_is_named(lab: Lab) {
    let source = lab.database(&tickets()).await;
    for (columns, culprit) in [("id key", "title"), ("id key, title text, owner", "owner")] {
        let before = Data::new().table("tickets", columns, "");
        let target = lab.database(&before).await;
        let error = refusal(run(&source, &target, &Spec::new()).await, &["tickets", culprit]);
        assert!(matches!(error, Error::Column { .. }), "{error:?}");
        target.assert_holds(&before).await;
    }
}

async fn a_value_is_never_cut_or_rounded(lab: Lab) {
    let long = "x".repeat(61);
    for (wide, value, narrow) in [
        ("bigint", "70000", "smallint"),
        ("longtext", &long, "text"),
        ("decimal", "1.25", "bigint"),
        ("timestamp", "2024-01-31 13:05:00", "date"),
        ("text null", "NULL", "text"),
    ] {
        let table = |kind, rows| Data::new().table("cells", &format!("id key, cell {kind}"), rows);
        let row = format!("1, {value}");
        let (data, before) = (table(wide, &row), table(narrow, ""));
        let (source, target) = (lab.database(&data).await, lab.database(&before).await);
        match run(&source, &target, &Spec::new()).await {
            // SQLite's columns hold more than their types say.
            Ok(_) if lab.dialect() == Dialect::Sqlite => target.assert_holds(&data).await,
            refused => {
                refusal(refused, &["cells"]);
                target.assert_holds(&before).await;
            }
        }
    }
}

async fn a_reference_that_only_the_target_declares_is_kept_intact(lab: Lab) {
    let mut unlinked = orgs();
    unlinked.schema.references.clear();
    let source = lab.database(&unlinked).await;
    for target in lab.targets(&orgs()).await.into_iter().skip(1) {
        refusal(run(&source, &target, &top_down("orgs", "id = 1")).await, &["users"]);
        target.assert_holds(&orgs().emptied()).await;
        expect(&source, &target, &Spec::new(), &orgs()).await;
    }
}
