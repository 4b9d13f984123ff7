//! The `subset` command. It parses its arguments, calls subset-drivers and prints the outcome.

mod arguments;
mod commands;
mod demo;
mod failure;
mod interrupt;
mod output;
mod progress;
mod secrets;
mod selection;
mod text;

use std::{process::ExitCode, time::Duration};

use crate::{arguments::Command, failure::Failure, interrupt::Interrupt};

fn main() -> ExitCode {
    match run(secrets::parse_or_exit()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output::note(format_args!("error: {failure}"));
            failure.exit_code()
        }
    }
}

fn run(command: Command) -> Result<(), Failure> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Failure::Run(format!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(async {
        let interrupt = Interrupt::listen()?;
        let outcome = commands::run(command, &interrupt).await;
        interrupt.settle().await;
        outcome
    });
    runtime.shutdown_timeout(Duration::from_secs(2));
    outcome
}
