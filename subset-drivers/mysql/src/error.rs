//! The server's errors as the runner's, without the row values that some of them quote.

use mysql_async::{DriverError, IoError};
use subset_executor::{Error, Failure};

use crate::address::Address;

/// The connection could not be made, or was lost.
pub(crate) fn unreachable(address: &Address, error: &mysql_async::Error) -> Error {
    let problem = match error {
        mysql_async::Error::Server(refusal) => {
            let remedy = match refusal.code {
                1044 | 1045 | 1698 => "; check the user, the password and the grants",
                1049 => "; check the name, or create it with CREATE DATABASE",
                3159 => "; add ssl-mode=REQUIRED",
                _ => "",
            };
            format!("{}{remedy}", refusal.message)
        }
        mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer) => {
            "the server offers no TLS; set it up there, or lower ssl-mode".to_owned()
        }
        mysql_async::Error::Driver(DriverError::CleartextPluginDisabled) => {
            "the account needs a cleartext password; add enable-cleartext-plugin=true&ssl-mode=VERIFY_IDENTITY".to_owned()
        }
        // MySQL answers an unknown user with a method picked at random.
        mysql_async::Error::Driver(DriverError::UnknownAuthPlugin { name }) => format!(
            "the user is unknown, or signs in by {name}, which is not supported; check the user and the password"
        ),
        // Its message would show the packet, which may be a row.
        mysql_async::Error::Driver(DriverError::UnexpectedPacket { .. }) => {
            "the server sent an unexpected packet; check that it is MySQL or MariaDB".to_owned()
        }
        mysql_async::Error::Io(IoError::Io(cause)) if cause.to_string().contains("certificate") => {
            format!("{cause}; check ssl-ca and the host's name")
        }
        mysql_async::Error::Io(IoError::Io(cause)) => {
            format!("{cause}; check the host and port, and that the server is running")
        }
        mysql_async::Error::Driver(cause) => cause.to_string(),
        other => other.to_string(),
    };
    Error::Connection { database: address.to_string(), problem }
}

pub(crate) fn explain(address: &Address, action: &str, error: &mysql_async::Error) -> Error {
    match error {
        // The server is shutting down, or has ended this connection.
        mysql_async::Error::Server(refusal) if ![1053, 1927, 4031].contains(&refusal.code) => {
            refused(action, refusal.code, &refusal.state, &refusal.message)
        }
        mysql_async::Error::Driver(DriverError::PacketTooLarge) => Error::database(
            action,
            Failure::Data,
            "a row is larger than the server's max_allowed_packet; raise that setting",
        ),
        mysql_async::Error::Driver(
            DriverError::Params(_)
            | DriverError::MixedParams
            | DriverError::StmtParamsMismatch { .. },
        ) => Error::database(
            action,
            Failure::Statement,
            "the SQL has a placeholder; write the value",
        ),
        _ => unreachable(address, error),
    }
}

/// An error or a warning. See <https://dev.mysql.com/doc/mysql-errors/8.0/en/server-error-reference.html>.
pub(crate) fn refused(action: &str, code: u16, state: &str, message: &str) -> Error {
    let (failure, remedy) = match code {
        1044 | 1142 | 1143 | 1227 | 1370 | 1419 => {
            (Failure::Permission, "; grant it and run again")
        }
        1290 | 1792 | 1836 => (Failure::Permission, ""),
        1216 | 1217 | 1451 | 1452 => (Failure::ForeignKey, ""),
        1022 | 1062 | 1169 | 1586 | 1761 | 1762 | 1859 => (Failure::Unique, ""),
        1048 | 1263 | 1364 | 3819 | 4025 => (Failure::Check, ""),
        1205 | 1213 | 3058 => {
            (Failure::Busy, "; another session holds the table, so try again later")
        }
        1412 => (Failure::Busy, "; a table was altered during the run"),
        1264..=1266 | 1292 | 1300 | 1366 | 1367 | 1406 | 1411 | 1416 | 1526 | 3140 | 3854 => {
            (Failure::Data, "")
        }
        1111 | 1267 | 1270 | 1271 | 1273 | 1305 | 1418 | 1525 => (Failure::Statement, ""),
        _ if state.starts_with("22") => (Failure::Data, ""),
        _ if state.starts_with("42") || state.starts_with("21") || code == 1052 => {
            (Failure::Statement, "")
        }
        _ => (Failure::Other, ""),
    };
    let message = match failure {
        Failure::Unique | Failure::Data => without_value(code, message),
        _ => message.to_owned(),
    };
    Error::database(action, failure, message + remedy)
}

/// Such messages quote the value, if at all, before they name the column or key.
fn without_value(code: u16, message: &str) -> String {
    let place = [" for key ", " for column ", " for function ", " in table "]
        .iter()
        .find_map(|words| message.rfind(words))
        .unwrap_or(message.len());
    let value = match code {
        1526 => message.find(" for value"),
        _ => message[..place].find(['\'', '"']),
    };
    match value {
        Some(start) => {
            format!("{}{}", message[..start].trim_end_matches([' ', ':']), &message[place..])
        }
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_cut_from_messages() {
        for (code, message, expected) in [
            (1062, "Duplicate entry 'a' for key b' for key 't.u'", "Duplicate entry for key 't.u'"),
            (
                1366,
                "Incorrect integer value: 'x' for column 'n'",
                "Incorrect integer value for column 'n'",
            ),
            (
                1406,
                "Data too long for column 'n' at row 1",
                "Data too long for column 'n' at row 1",
            ),
            (1292, "Truncated incorrect DOUBLE value: 'x'", "Truncated incorrect DOUBLE value"),
            (1526, "Table has no partition for value 7", "Table has no partition"),
        ] {
            assert_eq!(without_value(code, message), expected);
        }
    }
}
