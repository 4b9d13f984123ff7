//! Keeps passwords out of the messages that repeat what was typed.

use std::{env, ffi::OsString, path::Path};

use clap::Parser;

use crate::arguments::Command;

const HIDDEN: &str = "(hidden: it may hold a password)";

/// Parses the command line, or prints help or what is wrong and exits.
pub fn parse_or_exit() -> Command {
    Command::try_parse().unwrap_or_else(|error| {
        // clap quotes the argument at fault, so it gets to explain a copy that holds no secret.
        let mut after_password = false;
        let harmless = env::args_os().enumerate().map(|(position, argument)| {
            let text = argument.to_string_lossy();
            // An unquoted password with a space in it arrives as several arguments.
            after_password &= !text.starts_with("--");
            if position == 0 || !(after_password || may_hold_password(&text)) {
                return argument;
            }
            after_password |= names_password(&text);
            match text.split_once('=') {
                Some((option, _)) if option.starts_with("--") && !may_hold_password(option) => {
                    format!("{option}={HIDDEN}").into()
                }
                _ => OsString::from(HIDDEN),
            }
        });
        Command::try_parse_from(harmless)
            .err()
            .unwrap_or_else(|| clap::Error::new(error.kind()))
            .exit()
    })
}

/// A path as a message shows it. A URL typed in its place is left out.
pub fn shown(path: &Path) -> String {
    let text = path.display().to_string();
    if text.contains("://") || names_password(&text) { HIDDEN.to_owned() } else { text }
}

fn may_hold_password(text: &str) -> bool {
    text.contains("://") || text.contains('@') || names_password(text)
}

fn names_password(text: &str) -> bool {
    let squeezed = text.to_ascii_lowercase().replace(' ', "");
    ["password=", "pwd="].iter().any(|key| squeezed.contains(key))
}
