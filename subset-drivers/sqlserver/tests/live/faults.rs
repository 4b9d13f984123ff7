//! Held locks, lost connections and missing rights.

use futures::TryStreamExt;
use subset_core::{Query, Spec, Triggers};
use subset_executor::{
    CopyOptions, Database, Error, Existing, Failure, copy,
    driver::{Load, LoadTable, TableState, Target},
};

use crate::{Scratch, remove, server, server_with};

const TABLE: &str = "CREATE TABLE items (id int PRIMARY KEY, parent int NULL REFERENCES items);";

async fn filled() -> Scratch {
    Scratch::new(&format!("{TABLE} INSERT items VALUES (1, 2), (2, 1)")).await
}

/// A session that has deleted the table's rows and not committed.
async fn half_way(database: &Scratch) -> Box<dyn Target> {
    let target = database.database.target().await.unwrap();
    let load = Load {
        schema: target.schema().await.unwrap(),
        tables: vec![LoadTable { position: 0, state: TableState::Replaced, expected_rows: None }],
        definition: None,
        triggers: Triggers::HoldOff,
        rebuild: false,
        existing: Existing::Replace,
    };
    target.begin(&load).await.unwrap();
    target
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_gives_up_on_a_held_lock() {
    let (source, target) = (filled().await, filled().await);
    let holder = half_way(&target).await;
    let impatient = server_with("LockTimeout=1").with_database(&target.name);
    let options = CopyOptions::new().existing(Existing::Replace);
    let error = copy(&source.database, &impatient, &Spec::new(), &options).await.unwrap_err();
    assert!(matches!(error, Error::Database { failure: Failure::Busy, .. }), "{error}");
    assert!(error.to_string().starts_with("deleting from dbo.items"), "{error}");
    holder.rollback().await.unwrap();
    assert_eq!(target.contents().await, ["1|2", "2|1"]);
    remove([source, target]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_never_writes_outside_its_transaction() {
    let database = filled().await;

    let target = half_way(&database).await;
    let session =
        target.query(Query::integers("SELECT @@SPID", 1)).try_next().await.unwrap().unwrap();
    server().execute_script(&format!("KILL {}", session.get(0, 0))).await.unwrap();
    let error = target.commit().await.unwrap_err();
    assert!(matches!(error, Error::Connection { .. }), "{error}");
    target.rollback().await.unwrap();
    assert_eq!(database.contents().await, ["1|2", "2|1"]);

    // The server rolls back at the first error, and would commit the next statement by itself.
    let target = half_way(&database).await;
    let staging = target.staging().unwrap();
    staging.execute("INSERT items VALUES (3, 9)".into()).await.unwrap_err();
    staging.execute("INSERT items VALUES (3, NULL)".into()).await.unwrap_err();
    target.commit().await.unwrap_err();
    assert_eq!(database.contents().await, ["1|2", "2|1"]);
    remove([database]).await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_SQLSERVER"]
async fn live_sqlserver_copies_with_plain_rights() {
    let (source, target) = (filled().await, Scratch::new(TABLE).await);
    let (login, password) = (&source.name, "Plain-rights1");
    let create = format!("CREATE LOGIN {login} WITH PASSWORD = '{password}'");
    server().execute_script(&create).await.unwrap();
    let grant =
        format!("CREATE USER {login} FOR LOGIN {login}\nGO\nGRANT SELECT ON items TO {login}");
    source.database.execute_script(&grant).await.unwrap();
    target.database.execute_script(&grant).await.unwrap();

    // Babelfish has no VIEW DEFINITION to grant.
    let plain = server_with(&format!("user={login}&password={password}&AcceptHiddenData=true"));
    let (from, to) = (plain.with_database(&source.name), plain.with_database(&target.name));
    let error = copy(&from, &to, &Spec::new(), &CopyOptions::new()).await.unwrap_err();
    assert!(error.to_string().contains("GRANT INSERT ON [dbo].[items]"), "{error}");

    target.database.execute_script(&format!("GRANT INSERT ON items TO {login}")).await.unwrap();
    copy(&from, &to, &Spec::new(), &CopyOptions::new()).await.unwrap();
    assert_eq!(target.contents().await, ["1|2", "2|1"]);
    let drop = format!("DROP LOGIN {login}");
    remove([source, target]).await;
    server().execute_script(&drop).await.unwrap();
}
