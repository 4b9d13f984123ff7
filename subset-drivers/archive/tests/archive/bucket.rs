//! Archives in the bucket `subset` of the S3 server that SUBSET_TEST_S3 names.

use std::env;

use futures::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt,
    aws::{AmazonS3, AmazonS3Builder},
    path::Path,
};
use subset_archive::Archive;
use subset_core::Schema;
use subset_executor::{Database, Error, Failure};

use crate::support::*;

struct Prefix {
    client: AmazonS3,
    path: Path,
    archive: Archive,
}

impl Prefix {
    fn new(scratch: &Scratch) -> Self {
        // With any of these missing, the client would turn to Amazon or to a machine's role.
        let server = env::var("SUBSET_TEST_S3").expect("SUBSET_TEST_S3 is not set");
        assert_eq!(env::var("AWS_ENDPOINT"), Ok(server));
        assert!(env::var("AWS_ACCESS_KEY_ID").is_ok() && env::var("AWS_SECRET_ACCESS_KEY").is_ok());
        let path = format!("tests/run{}", scratch.path("").file_name().unwrap().display());
        Self {
            client: AmazonS3Builder::from_env().with_bucket_name("subset").build().unwrap(),
            archive: Archive::from_url(&format!("s3://subset/{path}")).unwrap(),
            path: path.into(),
        }
    }

    async fn put(&self, name: &str, text: &'static str) {
        self.client.put(&format!("{}/{name}", self.path).into(), text.into()).await.unwrap();
    }

    async fn file_names(&self) -> Vec<String> {
        let names = self
            .client
            .list(Some(&self.path))
            .map_ok(|object| object.location.filename().unwrap().to_owned());
        let mut names: Vec<_> = names.try_collect().await.unwrap();
        names.sort();
        names
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_S3"]
async fn an_archive_returns_from_a_bucket_and_is_replaced_whole() {
    let scratch = Scratch::new();
    let prefix = Prefix::new(&scratch);
    // Large enough for an upload in parts, under a name that needs escapes.
    let large = r#"CREATE TABLE "a/é b" (text TEXT); INSERT INTO "a/é b" VALUES (printf('%.12000000c', 'x'));"#;
    let shop = scratch.database("shop.db", &format!("{SHOP}{large}")).await;
    prefix.put("README.md", "mine").await;
    prefix.put("subset-0123456789abcdef/killed.jsonl", "{").await;
    copy(&shop, &prefix.archive).await.unwrap();

    let target = scratch.database("target.db", "").await;
    copy(&prefix.archive, &target).await.unwrap();
    assert_eq!(rows(&target, "orders").await, ["1 2", "2 1"]);
    assert!(rows(&target, "a/é b").await == rows(&shop, "a/é b").await);

    let notes = scratch.database("notes.db", NOTES).await;
    assert!(copy(&notes, &prefix.archive).await.is_err());
    replace(&notes, &prefix.archive).await.unwrap();
    assert_eq!(prefix.file_names().await, ["README.md", "manifest.json", "notes.jsonl"]);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_S3"]
async fn hand_written_files_load_from_a_bucket() {
    let scratch = Scratch::new();
    let prefix = Prefix::new(&scratch);
    let target = scratch.database("target.db", NOTES).await;
    let error = replace(&prefix.archive, &target).await.unwrap_err().to_string();
    assert!(error.contains("no archive here"), "{error}");
    prefix.put("notes.jsonl", r#"{"ID":"3"}"#).await;
    replace(&prefix.archive, &target).await.unwrap();
    assert_eq!(rows(&target, "notes").await, ["3"]);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_S3"]
async fn of_two_runs_at_once_the_later_fails_and_leaves_nothing() {
    let scratch = Scratch::new();
    let prefix = Prefix::new(&scratch);
    let notes = scratch.database("notes.db", NOTES).await;
    // First against no archive, then against the one that the first round left.
    for round in [8, 9] {
        let slow = prefix.archive.target().await.unwrap();
        slow.claim().await.unwrap();
        slow.begin(&replacing(Schema::new().table(subset_core::Table::new("late")))).await.unwrap();
        notes.execute_script(&format!("INSERT INTO notes VALUES ({round})")).await.unwrap();
        replace(&notes, &prefix.archive).await.unwrap();
        let outcome = slow.commit().await;
        assert!(
            matches!(outcome, Err(Error::Database { failure: Failure::Busy, .. })),
            "{outcome:?}"
        );
        assert_eq!(prefix.file_names().await, ["manifest.json", "notes.jsonl"]);
    }
}

fn replacing(schema: Schema) -> subset_executor::driver::Load {
    subset_executor::driver::Load {
        schema,
        tables: Vec::new(),
        definition: None,
        triggers: Default::default(),
        rebuild: false,
        existing: subset_executor::Existing::Replace,
    }
}
