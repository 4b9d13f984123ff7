//! Keys drawn from an `AUTO_INCREMENT` counter.

use std::collections::BTreeSet;

use mysql_async::prelude::Queryable;
use subset_executor::driver::InsertSelect;

use crate::support::Pair;

pub async fn drawn_keys_go_to_no_other_writer(pair: &Pair) {
    draw_beside_a_writer(pair, ", UNIQUE (size))", 60_000).await;
}

pub async fn keys_are_drawn_although_the_defaults_break_a_check(pair: &Pair) {
    draw_beside_a_writer(pair, ", CHECK (size > 0))", 1000).await;
}

pub async fn keys_are_drawn_from_a_partitioned_table(pair: &Pair) {
    draw_beside_a_writer(pair, ") PARTITION BY HASH (id) PARTITIONS 2", 1000).await;
}

async fn draw_beside_a_writer(pair: &Pair, ending: &str, many: u64) {
    let table = format!(
        "CREATE TABLE items (id INT AUTO_INCREMENT PRIMARY KEY, size INT NOT NULL {ending}"
    );
    pair.target.execute(&table).await;
    let (target, load) = pair.target.merging().await;
    let (table, staging) = (&load.schema.tables[0], target.staging().unwrap());
    let rows = InsertSelect {
        table: table.name.clone(),
        columns: table.columns[1..].to_vec(),
        select: "SELECT 7".to_owned(),
    };
    let draw = async |counts: [u64; 2]| {
        let mut keys = Vec::new();
        for count in counts {
            keys.extend(staging.draw_keys(&rows, &table.columns[0], count).await.unwrap());
        }
        keys
    };
    let write = async {
        let mut writer = pair.target.connect().await;
        let mut keys = Vec::new();
        for size in 1..=100 {
            writer.query_drop(format!("INSERT INTO items (size) VALUES ({size})")).await.unwrap();
            keys.push(writer.last_insert_id().unwrap() as i64);
        }
        keys
    };
    let before = draw([1, 300]).await;
    let (during, written) = tokio::join!(draw([many, 2]), write);
    let distinct: BTreeSet<_> = [before, during, written].concat().into_iter().collect();
    assert_eq!(distinct.len() as u64, 403 + many);
    target.commit().await.unwrap();
    assert_eq!(pair.target.text("SELECT COUNT(*) FROM items").await, "100");
}
