//! The same tests on three engines. Each gets a database of its own, so they run in parallel.

use futures::TryStreamExt;
use serde::Deserialize;
use subset_drivers::{CopyOptions, read_rows};
use subset_testkit::{Fixture, ReferenceSpec, Server, Spec, TestDatabase, Value};

fn shop(server: Server) -> Fixture {
    let notes = ReferenceSpec::new("notes", ["customer_id"]).parent("customers");
    Fixture::new(server, "tests/shop").migrations("migrations").spec(Spec::new().reference(notes))
}

#[derive(Debug, Deserialize, PartialEq)]
struct Order {
    customer_id: i64,
    cents: i64,
}

/// An application would use its own client here, on `database.url()`.
async fn orders(database: &TestDatabase) -> Vec<Order> {
    let (source, spec, options) = (database.database().unwrap(), Spec::new(), CopyOptions::new());
    read_rows(&source, &spec, "orders", &options).try_collect().await.unwrap()
}

async fn close_an_account(shop: &Fixture) {
    let database = shop.create().await.unwrap();
    assert_eq!(orders(&database).await.len(), 3);
    let close = "DELETE FROM notes WHERE customer_id = 1; DELETE FROM orders WHERE customer_id = 1;
                 DELETE FROM customers WHERE id = 1";
    database.execute(close).await.unwrap();
    assert_eq!(orders(&database).await, [Order { customer_id: 2, cents: 400 }]);
    database.assert_intact().await;
}

async fn forget_the_notes(shop: &Fixture) {
    let database = shop.create().await.unwrap();
    let close = "DELETE FROM orders WHERE customer_id = 1; DELETE FROM customers WHERE id = 1";
    database.execute(close).await.unwrap();
    // A panic in the test itself would keep the database.
    let check = std::panic::AssertUnwindSafe(database.assert_intact());
    let panic = futures::FutureExt::catch_unwind(check).await.unwrap_err();
    let message = panic.downcast::<String>().unwrap();
    assert!(message.contains("notes(customer_id)"), "{message}");
}

async fn add_a_customer(shop: &Fixture) {
    let database = shop.create().await.unwrap();
    // Omar is customer 1 in his archive, and so is Jane in the shop's.
    let added = database.add("tests/overdue_customer").await.unwrap();
    let Some(&Value::Int(omar)) = added.new_key("customers", 1) else { panic!("{added:?}") };
    assert!(omar > 2);
    assert!(orders(&database).await.contains(&Order { customer_id: omar, cents: 70_000 }));
    database.assert_intact().await;
}

macro_rules! tests_on {
    ($engine:ident, $server:expr $(, #[$ignore:meta])?) => {
        mod $engine {
            use std::sync::LazyLock;

            use super::*;

            static SHOP: LazyLock<Fixture> = LazyLock::new(|| shop($server));

            #[tokio::test]
            $(#[$ignore])?
            async fn closing_an_account_leaves_no_orphans() {
                close_an_account(&SHOP).await;
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn an_orphan_fails_the_assertion() {
                forget_the_notes(&SHOP).await;
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn an_added_customer_keeps_their_orders() {
                add_a_customer(&SHOP).await;
            }
        }
    };
}

tests_on!(sqlite, Server::sqlite());
tests_on!(postgres, Server::from_env("SUBSET_TEST_POSTGRES").unwrap(), #[ignore = "needs a server"]);
tests_on!(mysql, Server::from_env("SUBSET_TEST_MYSQL").unwrap(), #[ignore = "needs a server"]);
