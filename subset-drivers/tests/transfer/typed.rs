//! Chosen rows, read into a caller's own types.

use futures::TryStreamExt;
use serde::{Deserialize, de::DeserializeOwned};
use subset_drivers::{CopyOptions, Error, Mode, Result, Spec, read_rows, sqlite::Sqlite};

#[derive(Debug, PartialEq, Deserialize)]
struct Order {
    id: u32,
    paid: bool,
    total: f64,
    status: Status,
    note: Option<String>,
    tags: Vec<String>,
    seal: Vec<u8>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    New,
    Sent,
}

async fn read<T: DeserializeOwned + Send>(table: &str) -> Result<Vec<T>> {
    let folder = tempfile::tempdir().unwrap();
    let shop = Sqlite::new(folder.path().join("shop.db"));
    let script = r#"
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers,
            paid BOOLEAN, total TEXT, status TEXT, note TEXT, tags JSON, seal BLOB);
        INSERT INTO customers VALUES (1, 'Jane'), (2, 'Ravi');
        INSERT INTO orders VALUES (1, 1, 1, '12.50', 'sent', NULL, '["gift"]', x'00ff'), (2, 2, 0, '1', 'new', '', '[]', x'');"#;
    shop.execute_script(script).await?;
    let spec = Spec::new().mode(Mode::Related).filter("customers", "name = 'Jane'");
    read_rows(&shop, &spec, table, &CopyOptions::new()).try_collect().await
}

#[tokio::test]
async fn a_struct_takes_columns_by_name_and_a_tuple_in_order() {
    let (tags, seal) = (vec!["gift".to_owned()], vec![0, 255]);
    let order =
        Order { id: 1, paid: true, total: 12.5, status: Status::Sent, note: None, tags, seal };
    assert_eq!(read::<Order>("orders").await.unwrap(), [order]);
    assert_eq!(read::<(i64, String)>("customers").await.unwrap(), [(1, "Jane".to_owned())]);
}

#[tokio::test]
async fn a_misfit_names_the_column_and_not_the_value() {
    let error = read::<(i64, u8)>("customers").await.unwrap_err();
    let message = error.to_string();
    assert!(
        matches!(error, Error::Row { .. })
            && message.contains("column name")
            && !message.contains("Jane"),
        "{message}"
    );
}
