//! `tenant-export SOURCE TARGET TENANT`: finds the tenant with sqlx, and copies it with subset.

use std::{env, process::ExitCode};

use sqlx::SqlitePool;
use subset_drivers::{Error, Failure, Progress};

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let [source, target, name] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: tenant-export sqlite:SOURCE sqlite:TARGET TENANT".into());
    };
    let pool = SqlitePool::connect(source).await?;
    let find = sqlx::query_scalar("SELECT id FROM tenants WHERE name = ?").bind(name);
    let tenant = find.fetch_optional(&pool).await?.ok_or("no tenant has that name")?;

    let show = |progress| {
        if let Progress::TableLoaded { table, rows } = progress {
            eprintln!("{table}: {rows}");
        }
    };
    let interrupt = async { tokio::signal::ctrl_c().await.expect("a handler for Ctrl-C") };
    match tenant_export::export(source, target, tenant, show, interrupt)?.await? {
        Ok(report) => {
            println!("copied {} rows", report.rows());
            return Ok(ExitCode::SUCCESS);
        }
        Err(Error::Cancelled) => eprintln!("stopped, with nothing written"),
        Err(Error::NotEmpty { tables }) => eprintln!("{} tables have rows already", tables.len()),
        Err(Error::Database { failure: Failure::Busy, .. }) => eprintln!("busy; try again later"),
        Err(other) => eprintln!("{other}"),
    }
    Ok(ExitCode::FAILURE)
}
