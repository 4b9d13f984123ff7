//! Known subsets of Sakila and Chinook on PostgreSQL. `psql` loads the samples and counts the rows.

use std::{collections::BTreeMap, env, process::Command};

use subset_core::{Mode, Spec};
use subset_executor::{CopyOptions, copy};
use subset_testkit::{
    Server,
    conformance::{Harness, Trial},
};

use crate::block_on;

type Counts = BTreeMap<String, u64>;

/// A filter, and the rows of the tables that it narrows. The others are whole, or empty if related.
struct Known {
    mode: Mode,
    filter: (&'static str, &'static str),
    rows: &'static str,
    nulled: u64,
}

const SAKILA: [Known; 3] = [
    Known {
        mode: Mode::TopDown,
        filter: ("customer", "customer_id <= 10"),
        rows: "customer 10, rental 278, payment 278",
        nulled: 0,
    },
    Known {
        mode: Mode::Related,
        filter: ("customer", "customer_id <= 10"),
        rows: "customer 10, rental 278, payment 278, inventory 275, film 241, address 14, city 12, \
               country 11, staff 2, store 2, language 1",
        nulled: 0,
    },
    Known {
        mode: Mode::TopDown,
        filter: ("store", "store_id = 1"),
        rows: "store 1, staff 1, customer 326, inventory 2270, rental 2157, payment 1072",
        nulled: 0,
    },
];

const CHINOOK: [Known; 2] = [
    Known {
        mode: Mode::TopDown,
        filter: ("employee", "employee_id = 3"),
        rows: "employee 1, customer 21, invoice 146, invoice_line 796",
        nulled: 1,
    },
    Known {
        mode: Mode::Related,
        filter: ("employee", "employee_id = 3"),
        rows: "employee 3, customer 21, invoice 146, invoice_line 796, track 761, album 250, \
               artist 138, genre 23, media_type 4",
        nulled: 0,
    },
];

pub fn trials() -> Vec<Trial> {
    let samples: [(&str, &str, &[Known]); 2] = [
        ("sakila", "zcat -f sakila/postgres-schema.sql sakila/postgres-data.sql.gz", &SAKILA),
        // The script starts by making a database of its own and connecting to it.
        ("chinook", r"zcat chinook/postgres.sql.gz | sed '1,/^\\c /d'", &CHINOOK),
    ];
    let absent =
        ["SUBSET_TEST_POSTGRES", "SUBSET_TEST_DATASETS"].iter().any(|it| env::var(it).is_err());
    let trial = |(sample, script, known): (&'static str, &'static str, &'static [Known])| {
        Trial::test(format!("postgres::datasets::{sample}_gives_the_known_subsets"), move || {
            block_on(check(sample, script, known))
        })
        .with_ignored_flag(absent)
    };
    samples.into_iter().map(trial).collect()
}

async fn check(sample: &str, script: &str, known: &[Known]) -> Result<(), libtest_mimic::Failed> {
    let server = Server::from_env("SUBSET_TEST_POSTGRES")?;
    let [source, target] =
        ["source", "target"].map(|it| format!("{sample}_{it}_{}", std::process::id()));
    server.create(&source).await?;
    psql(&source, script);
    let whole = counts(&source);
    let mut outcomes = Vec::new();
    for subset in known {
        server.create(&target).await?;
        let spec = Spec::new().mode(subset.mode).filter(subset.filter.0, subset.filter.1);
        let (reading, writing) = (server.connect(&source)?, server.connect(&target)?);
        outcomes
            .push((copy(&*reading, &*writing, &spec, &CopyOptions::new()).await, counts(&target)));
        server.remove(&target).await?;
    }
    server.remove(&source).await?;

    for (subset, (report, found)) in known.iter().zip(outcomes) {
        let mut expected = whole.clone();
        if subset.mode == Mode::Related {
            expected.values_mut().for_each(|rows| *rows = 0);
        }
        expected.extend(subset.rows.split(", ").map(parse_count));
        let nulled: u64 = report?.references.iter().map(|reference| reference.nulled).sum();
        assert_eq!((found, nulled), (expected, subset.nulled), "{:?}", subset.filter);
    }
    Ok(())
}

fn counts(database: &str) -> Counts {
    let script = r#"printf '%s\n' "SELECT format('SELECT %L, count(*) FROM ONLY %I', tablename, tablename)
        FROM pg_tables WHERE schemaname = 'public' \gexec""#;
    psql(database, script).lines().map(parse_count).collect()
}

fn parse_count(text: &str) -> (String, u64) {
    let (table, rows) = text.split_once(' ').unwrap();
    (table.to_owned(), rows.parse().unwrap())
}

/// Feeds `psql` what a shell command prints, in the folder of the samples.
fn psql(database: &str, command: &str) -> String {
    let mut url = url::Url::parse(&env::var("SUBSET_TEST_POSTGRES").unwrap()).unwrap();
    url.set_path(database);
    let output = Command::new("sh")
        .args([
            "-c",
            &format!(r#"{command} | psql -XqAt -F ' ' -v ON_ERROR_STOP=1 "$0""#),
            url.as_str(),
        ])
        .current_dir(env::var("SUBSET_TEST_DATASETS").expect("SUBSET_TEST_DATASETS names a folder"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
