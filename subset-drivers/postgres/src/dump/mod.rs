//! The source's DDL, as `pg_dump` writes it.

mod choice;
mod contents;
mod relay;

use std::{
    env,
    path::{Path, PathBuf},
    process::Stdio,
};

use relay::Relay;
use subset_core::{Definition, TableName};
use subset_executor::{Error, Result};
use tokio::process::Command;

use crate::connection::Lease;

pub async fn definition(
    mut lease: Lease,
    version: u32,
    program: Option<&Path>,
    tables: &[TableName],
) -> Result<Definition> {
    let major = version / 10_000;
    let program = program.map_or_else(|| find_program(major), Path::to_owned);
    let failed = |problem: String| {
        Error::unsupported(
            format!(
                "creating PostgreSQL tables takes pg_dump, and {} {problem}",
                program.display()
            ),
            format!(
                "install the client programs of PostgreSQL {major} or later (postgresql-client-{major} on Debian), \
                 name the program in SUBSET_PG_DUMP, or create the target's tables first"
            ),
        )
    };
    let cannot_run = |error: std::io::Error| failed(format!("cannot be run: {error}"));

    let relay = Relay::open().await.map_err(cannot_run)?;
    let child = command(&program, &relay).spawn().map_err(cannot_run)?;
    let facts = choice::Facts::read(&lease).await?;
    let output = tokio::select! {
        Err(error) = relay.serve(&mut lease, version) => return Err(error),
        output = child.wait_with_output() => output.map_err(cannot_run)?,
    };
    drop(lease);

    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let verdict = if said.contains("version mismatch") { "is too old" } else { "failed" };
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        return Err(failed(format!("{verdict} ({said})")));
    }
    let entries = contents::read(&output.stdout).ok_or_else(|| {
        failed("wrote an archive in a layout other than those of versions 12 to 18".to_owned())
    })?;
    Ok(choice::choose(&entries, &facts, tables))
}

/// Packages keep each version in a folder of its own, and the server's is the surest to fit.
fn find_program(major: u32) -> PathBuf {
    let folders = [
        format!("/usr/lib/postgresql/{major}/bin"),
        format!("/usr/pgsql-{major}/bin"),
        format!("/opt/homebrew/opt/postgresql@{major}/bin"),
    ];
    let mut installed = folders.iter().map(|folder| Path::new(folder).join("pg_dump"));
    let named = env::var_os("SUBSET_PG_DUMP").filter(|name| !name.is_empty()).map(PathBuf::from);
    named.or_else(|| installed.find(|program| program.exists())).unwrap_or_else(|| "pg_dump".into())
}

fn command(program: &Path, relay: &Relay) -> Command {
    let mut command = Command::new(program);
    // The user's variables describe the server, and would lead past the relay.
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
        command.env_remove(name);
    }
    command
        .args(["--format=custom", "--compress=0", "--schema-only", "--no-password"])
        .args([
            "--no-privileges",
            "--no-publications",
            "--no-subscriptions",
            "--no-security-labels",
        ])
        .args(["--host=127.0.0.1", "--username=subset", "--dbname=source"])
        .arg(format!("--port={}", relay.port))
        .envs([
            ("PGPASSWORD", &*relay.password),
            ("PGSSLMODE", "disable"),
            ("PGGSSENCMODE", "disable"),
        ])
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    command
}
