//! Large and tangled schemas, on a test thread's 2 MiB stack. Sizes are asserted, never times.

use subset_core::{Dialect, Mode, Output, Plan, Rows, Spec, Value};

use crate::fixtures::{schema, select};

/// The longest statement of a run, and the number of key queries.
fn measure(tables: &str, mode: Mode) -> (usize, usize) {
    let plan = Plan::new(&schema(tables), &Spec::new().mode(mode).filter("t0", "id = 1")).unwrap();
    let (mut statements, selection) = select(&plan, Dialect::Postgres, 1);
    let queries = statements.len();
    for table in plan.tables() {
        statements.extend(
            selection.statements(table, &[Output::Column(&plan.schema().tables[table].columns[0])]),
        );
    }
    assert_eq!(
        plan.load_order().unwrap().groups.iter().map(|group| group.tables.len()).sum::<usize>(),
        plan.tables().count()
    );
    (statements.iter().map(String::len).max().unwrap(), queries)
}

#[test]
fn forty_stacked_diamonds_do_not_double_the_sql() {
    for arrow in ['>', '?'] {
        let level = |n: usize| {
            format!(
                "l{n}: up{arrow}t{n}\nr{n}: up{arrow}t{n}\nt{}: l{arrow}l{n}, r{arrow}r{n}\n",
                n + 1
            )
        };
        let tables = format!("t0:\n{}", (0..40).map(level).collect::<String>());
        for mode in [Mode::TopDown, Mode::Related] {
            let (longest, queries) = measure(&tables, mode);
            assert!(longest < 5_000 && queries < 1_000, "{longest} bytes, {queries} queries");
        }
        let rendered = Plan::new(&schema(&tables), &Spec::new().filter("t0", "id = 1"))
            .unwrap()
            .render(Dialect::Postgres)
            .unwrap();
        assert!(rendered.tables.iter().flat_map(|table| &table.sql).all(|sql| sql.len() < 100_000));
    }
}

#[test]
fn a_chain_of_five_thousand_tables_takes_one_query_each() {
    let tables = format!(
        "t0:\n{}",
        (1..5_000).map(|n| format!("t{n}: up>t{}\n", n - 1)).collect::<String>()
    );
    let (longest, queries) = measure(&tables, Mode::TopDown);
    assert!(longest < 100 && queries == 4_999, "{longest} bytes, {queries} queries");
}

#[test]
fn a_dense_cycle_of_two_hundred_tables_plans() {
    for arrow in ['>', '?'] {
        let table = |n: usize| {
            format!(
                "t{n}: {}\n",
                (1..=12)
                    .map(|step| format!("c{step}{arrow}t{},", (n + step * step) % 200))
                    .collect::<String>()
            )
        };
        let (longest, queries) = measure(&(0..200).map(table).collect::<String>(), Mode::TopDown);
        assert!(longest < 50_000 && queries < 5_000, "{longest} bytes, {queries} queries");
    }
}

/// Row `n` points at row `n - 1`, and the filter leaves out row 0, so all the others must follow it.
#[test]
fn a_deep_required_chain_is_unravelled_by_single_keys() {
    const DEPTH: i64 = 5_000;
    let plan =
        Plan::new(&schema("nodes: parent>nodes"), &Spec::new().filter("nodes", "id > 0")).unwrap();
    let mut selector = plan.selector(Dialect::SqlServer).unwrap();
    let (mut round, mut bytes) = (0, 0);
    while let Some((_, query)) = selector.next_query() {
        let answer = if round < 2 { round + 1..=DEPTH } else { round..=round.min(DEPTH) };
        let mut rows = Rows::new(query.columns.clone());
        rows.extend(answer.map(Value::Int));
        selector.feed(&rows).unwrap();
        (round, bytes) = (round + 1, bytes + query.sql.len());
    }
    assert_eq!(selector.finish().unwrap().known_rows(0), Some(0));
    assert!(bytes < 100 * DEPTH as usize, "{bytes} bytes");
}

/// Row `n` points at row `n - 1`, so the last row needs all the others.
#[test]
fn a_deep_chain_of_parents_takes_a_few_round_trips() {
    const DEPTH: i64 = 100_000;
    let plan = Plan::new(
        &schema("nodes: parent?nodes"),
        &Spec::new().mode(Mode::Related).filter("nodes", "id = 100000"),
    )
    .unwrap();
    let mut selector = plan.selector(Dialect::Postgres).unwrap();
    let (mut next, mut walked, mut queries) = (DEPTH, false, 0);
    while let Some((_, query)) = selector.next_query() {
        let mut rows = Rows::new(query.columns.clone());
        if query.sql.starts_with("WITH RECURSIVE") {
            rows.extend((1..next).map(Value::Int));
            walked = true;
        } else {
            let ids = if walked { 1..=next } else { next..=next };
            rows.extend(
                ids.flat_map(|id| [id.into(), if id > 1 { (id - 1).into() } else { Value::Null }]),
            );
            next -= 1;
        }
        selector.feed(&rows).unwrap();
        queries += 1;
    }
    assert_eq!((selector.finish().unwrap().known_rows(0), queries), (Some(DEPTH as u64), 7));
}

#[test]
fn a_large_key_set_is_not_sent_with_every_batch_of_another() {
    let plan = Plan::new(
        &schema("t0: \n a: up>t0 \n links: a>a, t0>t0"),
        &Spec::new().filter("t0", "id > 0"),
    )
    .unwrap();
    let (_, selection) = select(&plan, Dialect::MySql, 50_000);
    let id = [Output::Column(&plan.schema().tables[2].columns[0])];
    assert_eq!(selection.statements(1, &id).len(), 3);
    assert_eq!(selection.statements(2, &id).len(), 1);
}
