//! Why the command failed, and the exit status that says so.

use std::{fmt, process::ExitCode};

use subset_drivers::{Error, SpecError};

pub enum Failure {
    /// The call or the spec is wrong.
    Usage(String),
    /// A run or a check failed.
    Run(String),
}

impl Failure {
    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Run(_) => ExitCode::from(1),
            Self::Usage(_) => ExitCode::from(2),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Usage(message) | Self::Run(message)) = self;
        formatter.write_str(message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error.is_usage() { Self::Usage(error.to_string()) } else { Self::Run(error.to_string()) }
    }
}

impl From<SpecError> for Failure {
    fn from(error: SpecError) -> Self {
        Error::from(error).into()
    }
}
