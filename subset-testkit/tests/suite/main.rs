//! The conformance suite and the tests of fixtures, on every built-in driver. SQLite needs nothing;
//! a server's tests show as ignored until its variable holds the URL of an administrator.

mod datasets;
mod fixtures;

use std::{env, process::ExitCode};

use libtest_mimic::Completion;
use subset_testkit::{
    Result, Server,
    conformance::{self, Trial},
};

const SERVERS: [(&str, &str); 4] = [
    ("postgres", "SUBSET_TEST_POSTGRES"),
    ("mysql", "SUBSET_TEST_MYSQL"),
    ("mariadb", "SUBSET_TEST_MARIADB"),
    ("sqlserver", "SUBSET_TEST_SQLSERVER"),
];

fn main() -> ExitCode {
    let mut trials = trials_on("sqlite", || Ok(Server::sqlite()));
    trials.push(guarantees_name_real_cases(&trials));
    for (engine, variable) in SERVERS {
        let absent = env::var_os(variable).is_none();
        for trial in trials_on(engine, move || Server::from_env(variable)) {
            // Asking for the ignored tests fails without a server, except for the one server that
            // the test command cannot install.
            let trial =
                if absent && engine == "sqlserver" { never(&trial, variable) } else { trial };
            trials.push(trial.with_ignored_flag(absent));
        }
    }
    trials.extend(datasets::trials());
    conformance::run(trials)
}

fn trials_on(
    engine: &str,
    server: impl Fn() -> Result<Server> + Copy + Send + Sync + 'static,
) -> Vec<Trial> {
    conformance::suite(engine, server).into_iter().chain(fixtures::trials(engine, server)).collect()
}

fn never(trial: &Trial, variable: &'static str) -> Trial {
    Trial::ignorable_test(trial.name(), move || {
        Ok(Completion::ignored_with(format!("needs {variable}")))
    })
}

fn guarantees_name_real_cases(on_sqlite: &[Trial]) -> Trial {
    let cases: Vec<_> =
        on_sqlite.iter().map(|trial| trial.name().replace("sqlite::", "")).collect();
    Trial::test("guarantees_name_real_cases", move || {
        let page = std::fs::read_to_string("../docs/guarantees.md")?;
        let code = page.split('`').skip(1).step_by(2);
        let named: Vec<_> =
            code.filter(|text| text.contains("::") && !text.contains(' ')).collect();
        let unknown: Vec<_> =
            named.iter().filter(|name| !cases.iter().any(|it| it == *name)).collect();
        assert!(!named.is_empty() && unknown.is_empty(), "no such cases: {unknown:?}");
        Ok(())
    })
}

/// Runs a future as `#[tokio::test]` does.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}
