//! Standard output and standard error, either of which may be a closed pipe.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use serde::Serialize;

use crate::failure::Failure;

/// Prints a result. A reader that has gone away, as `head` does, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    match write(io::stdout().lock(), text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Run(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a result as JSON.
pub fn print_json(result: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(result)
        .map_err(|error| Failure::Run(format!("cannot write JSON: {error}")))?;
    print(&(json + "\n"))
}

/// Prints a line on standard error. If that fails, there is nowhere left to say so.
pub fn note(line: impl Display) {
    let _ = write(io::stderr().lock(), &format!("{line}\n"));
}

fn write(mut stream: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    if stream.is_terminal() {
        stream.write_all(inert(text).as_bytes())?;
    } else {
        stream.write_all(text.as_bytes())?;
    }
    stream.flush()
}

/// The text without the control characters by which a name could command a terminal.
pub fn inert(text: &str) -> String {
    text.replace("\r\n", "\n").replace(
        |character: char| character.is_control() && !"\n\t".contains(character),
        "\u{fffd}",
    )
}
