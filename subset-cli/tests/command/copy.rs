//! The commands that write: `copy`, `replicate` and `demo`.

use subset_drivers::{Report, replication::ReplicationReport};

use crate::{COPY, Folder, SHOP, assert_line};

#[test]
fn a_copy_ends_with_its_counts() {
    let folder = Folder::with_source(SHOP);
    let out = folder.run(COPY, &["--where", "customers: id = 1"]).succeeds();
    assert_line(&out, "customers 1");
    assert_line(&out, "orders 2");
    assert_line(&out, "1 customers(referrer_id) -> customers");
    assert_eq!((folder.copied("customers"), folder.copied("orders")), (vec![1], vec![1, 2]));
}

#[test]
fn json_is_the_report_of_the_library() {
    let folder = Folder::with_source(SHOP);
    let out = folder
        .run(COPY, &["--json", "--mode=related", "--where", "orders: placed = '12:30'"])
        .succeeds();
    let report: Report = serde_json::from_str(&out).unwrap();
    assert_eq!((report.table("orders").unwrap().rows, report.rows()), (2, 5));
}

#[test]
fn options_add_to_the_spec_and_override_it() {
    let folder = Folder::with_source(SHOP);
    folder.write(
        "subset.toml",
        "\u{feff}mode = 'independent'\r\n[tables.orders]\r\nwhere = 'id > 1'\r\n",
    );
    folder
        .run(COPY, &["--spec=subset.toml", "--mode=related", "--where=orders: id < 3"])
        .succeeds();
    assert_eq!((folder.copied("customers"), folder.copied("orders")), (vec![1, 3], vec![2]));
}

#[test]
fn a_dry_run_counts_and_writes_only_its_page() {
    let folder = Folder::with_source(SHOP);
    let out = folder
        .run(COPY, &["--dry-run", "--report=run.html", "--where=customers: id = 2"])
        .succeeds();
    assert_line(&out, "Would copy 3 rows of 2 tables. Nothing was written.");
    assert!(!folder.has("target.db"));
    assert!(folder.read("run.html").contains("id = 2"));
}

#[test]
fn rows_in_the_target_stop_a_run_unless_a_choice_is_made() {
    let folder = Folder::with_source(SHOP);
    folder.run(COPY, &["--where=customers: id = 2"]).succeeds();
    folder.run(COPY, &["--where=customers: id = 3"]).fails(1, "--existing");
    folder.run(COPY, &["--where=customers: id = 3", "--existing=skip"]).succeeds();
    assert_eq!(folder.copied("customers"), [2, 3]);
    folder.run(COPY, &["--where=customers: id = 3", "--existing=replace"]).succeeds();
    assert_eq!(folder.copied("customers"), [3]);
}

#[test]
fn violations_fail_or_are_counted() {
    let folder = Folder::with_source(SHOP);
    let independent = format!("{COPY} --mode independent --where customers:id=2");
    folder.run(&independent, &[]).fails(1, "orders(customer_id) -> customers");
    assert_line(&folder.run(&independent, &["--skip-violations"]).succeeds(), "orders 2 4");
}

#[test]
fn a_page_that_cannot_be_written_stops_the_run_before_it_starts() {
    let folder = Folder::with_source(SHOP);
    folder.run(COPY, &["--report=missing/run.html"]).fails(2, "missing/run.html");
    folder.run(COPY, &["--report=source.db"]).fails(2, "must end in .html");
    folder.run(COPY, &["--report=run.html", "--max-rows=2"]).fails(1, "max_rows");
    assert!(!folder.has("target.db") && !folder.has("run.html"));
}

#[test]
fn the_demo_shows_a_subset_and_overwrites_nothing() {
    let folder = Folder::with_source("");
    let out = folder.run("demo", &[]).succeeds();
    assert!(
        out.lines().any(|line| line.split_whitespace().take(3).eq(["orders", "600", "12"])),
        "{out}"
    );
    folder.run("demo kept", &[]).succeeds();
    folder.run("verify sqlite:kept/lisbon.db", &[]).succeeds();
    folder.run("demo kept", &[]).fails(2, "exists already");
}

#[test]
fn replicate_shows_its_changes_and_then_makes_them() {
    let folder = Folder::with_source(SHOP);
    folder.open("target.db").execute_batch(SHOP).unwrap();
    folder.write("merge.toml", "[replicate.customers]\nkey = ['name']");
    let merge = "replicate --from sqlite:source.db --to sqlite:target.db --spec merge.toml";
    let out = folder.run(merge, &["--dry-run", "--shown-rows=1"]).succeeds();
    assert_line(&out, "and 5 more");
    assert_line(&out, "customers 3 0 0 3 name");
    assert_eq!(folder.copied("orders").len(), 6);

    let json = folder.run(merge, &["--json", "--mapping"]).succeeds();
    let report: ReplicationReport = serde_json::from_str(&json).unwrap();
    assert_eq!(report.new_key("orders", 1), Some(&7.into()));
    assert_eq!(folder.copied("orders").len(), 12);
}
