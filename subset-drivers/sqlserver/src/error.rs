//! The server's errors as the project's, without the row values that they quote.

use subset_executor::{Error, Failure};
use tiberius::error::Error as ClientError;

/// Where a message starts to quote a row's values. Sessions ask for English messages.
const VALUE_MARKS: [&str; 6] = [
    " The duplicate key value",
    " Truncated value",
    " value '",
    ", value =",
    " for value ",
    ": \"",
];

pub fn convert(database: &str, action: &str, error: ClientError) -> Error {
    let lost = |problem: String| Error::Connection { database: database.to_owned(), problem };
    match error {
        // From this severity on, the server ends the session.
        ClientError::Server(error) if error.class() >= 20 => lost(error.message().to_owned()),
        ClientError::Server(error) => {
            let failure = classify(error.code(), error.message());
            let remedy = match failure {
                Failure::Busy => {
                    "; try again once the other transaction ends, or raise LockTimeout"
                }
                // A memory-optimized table in a READ COMMITTED transaction.
                _ if error.code() == 41368 => {
                    "; run ALTER DATABASE CURRENT SET MEMORY_OPTIMIZED_ELEVATE_TO_SNAPSHOT = ON"
                }
                _ => "",
            };
            Error::database(action, failure, without_values(error.message()).to_owned() + remedy)
        }
        ClientError::Io { message, .. } => {
            lost(format!("the connection was lost while {action}: {message}"))
        }
        ClientError::BulkInput(_) => {
            Error::database(action, Failure::Data, "a value does not suit its column's type")
        }
        other => Error::database(action, Failure::Other, other),
    }
}

pub fn connecting(database: &str, error: ClientError) -> Error {
    let problem = match error {
        ClientError::Server(error) => {
            format!(
                "{}; check the user, the password and the database",
                without_stop(error.message())
            )
        }
        ClientError::Tls(message) | ClientError::Io { message, .. }
            if message.contains("certificate") =>
        {
            // tiberius goes on with advice on its own API.
            let cause = message.split(". To connect anyway").next().unwrap_or_default();
            format!(
                "{cause}; set TrustServerCertificateCA=FILE or HostNameInCertificate=NAME, or \
                 accept any certificate with TrustServerCertificate=true"
            )
        }
        ClientError::Io { message, .. } => format!("{message}; check the host and the port"),
        other => other.to_string(),
    };
    Error::Connection { database: database.to_owned(), problem }
}

fn classify(code: u32, message: &str) -> Failure {
    match code {
        547 if message.to_ascii_lowercase().contains("check constraint") => Failure::Check,
        547 => Failure::ForeignKey,
        515 => Failure::Check,
        1505 | 2601 | 2627 => Failure::Unique,
        1205 | 1222 | 3961 => Failure::Busy,
        229 | 230 | 262 | 297 | 300 | 916 | 1088 | 2760 | 3906 | 15151 | 15247 => {
            Failure::Permission
        }
        220 | 232 | 235 | 241..=245 | 248 | 295 | 2628 | 8114 | 8115 | 8152 | 8169 => Failure::Data,
        100..=209 | 257 | 306 | 402 | 447 | 468 | 529 | 4104 | 4121 | 4145 => Failure::Statement,
        // Babelfish gives one number to all the errors of PostgreSQL that it has not mapped.
        _ if message.starts_with("permission denied") => Failure::Permission,
        _ if message.ends_with("lock timeout") => Failure::Busy,
        _ if message.contains("does not exist") || message.starts_with("syntax error") => {
            Failure::Statement
        }
        _ => Failure::Other,
    }
}

fn without_values(message: &str) -> &str {
    let end = VALUE_MARKS.iter().filter_map(|mark| message.find(mark)).min();
    without_stop(&message[..end.unwrap_or(message.len())])
}

fn without_stop(message: &str) -> &str {
    message.trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn row_values_are_cut_from_messages() {
        for message in [
            "Cannot insert duplicate key in object 'dbo.t'. The duplicate key value is (4242).",
            "String or binary data would be truncated in column 'c'. Truncated value: '4242'.",
            "Conversion failed when converting the nvarchar value '4242x' to data type int.",
            "Arithmetic overflow error for data type tinyint, value = 4242.",
            "invalid input syntax for type integer: \"4242x\"",
        ] {
            let kept = without_values(message);
            assert!(kept.len() > 30 && !kept.contains("4242"), "{kept}");
        }
    }
}
