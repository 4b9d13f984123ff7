//! From a URL to the driver that serves it.

use std::sync::Arc;

use subset_executor::{Database, Error, Result};

const FORMS: &str = "postgres://HOST/DATABASE, mysql://HOST/DATABASE, sqlserver://HOST/DATABASE, \
                     sqlite:PATH, archive:FOLDER, s3://BUCKET/PREFIX or sql:PATH?dialect=NAME";

const ADO_NET_KEYS: [&str; 5] = ["server", "data source", "address", "addr", "network address"];
const LIBPQ_KEYS: [&str; 3] = ["host", "hostaddr", "dbname"];

/// The database that `url` names. This only reads the URL: a run opens its own connections.
///
/// | URL | feature |
/// |---|---|
/// | `postgres://`, `postgresql://`, a libpq `key=value` string | `postgres` |
/// | `mysql://`, `mariadb://` | `mysql` |
/// | `sqlserver://`, `mssql://`, an ADO.NET string | `sqlserver` |
/// | `sqlite:PATH` | `sqlite` |
/// | `archive:FOLDER` | `archive` |
/// | `s3://BUCKET/PREFIX` | `s3` |
/// | `sql:PATH?dialect=postgres` | `script` |
///
/// # Errors
///
/// [`Error::Url`] if the URL is malformed, its scheme is unknown, or its feature is off. The
/// message never repeats a password.
pub fn connect(url: &str) -> Result<Arc<dyn Database>> {
    let url = url.trim();
    match feature(url)? {
        #[cfg(feature = "archive")]
        "archive" => Ok(Arc::new(subset_archive::Archive::from_url(url)?)),
        #[cfg(feature = "s3")]
        "s3" => Ok(Arc::new(subset_archive::Archive::from_url(url)?)),
        #[cfg(feature = "script")]
        "script" => Ok(Arc::new(subset_script::Script::from_url(url)?)),
        #[cfg(feature = "postgres")]
        "postgres" => Ok(Arc::new(subset_postgres::Postgres::from_url(url)?)),
        #[cfg(feature = "sqlite")]
        "sqlite" => Ok(Arc::new(subset_sqlite::Sqlite::from_url(url)?)),
        #[cfg(feature = "mysql")]
        "mysql" => Ok(Arc::new(subset_mysql::MySql::from_url(url)?)),
        #[cfg(feature = "sqlserver")]
        "sqlserver" => Ok(Arc::new(subset_sqlserver::SqlServer::from_url(url)?)),
        off => Err(Error::Url {
            problem: format!(
                "this build lacks its driver; turn on the `{off}` feature of subset-drivers"
            ),
        }),
    }
}

/// The feature that serves `url`.
fn feature(url: &str) -> Result<&'static str> {
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let lower_case = scheme.to_ascii_lowercase();
    Ok(match lower_case.as_str() {
        "postgres" | "postgresql" => "postgres",
        // SQLAlchemy names its client library too.
        name if name.starts_with("postgresql+") => "postgres",
        "mysql" | "mariadb" => "mysql",
        "sqlserver" | "mssql" => "sqlserver",
        "sqlite" => "sqlite",
        "archive" => "archive",
        "s3" => "s3",
        "sql" => "script",
        // Other text before a colon may be a user's name or part of a password, so it is not shown.
        _ if rest.starts_with("//") && scheme.chars().all(is_scheme_character) => {
            return Err(Error::Url {
                problem: format!("{scheme}:// is not a known scheme; write {FORMS}"),
            });
        }
        _ if has_key(url.split(';'), &ADO_NET_KEYS) => "sqlserver",
        _ if has_key(url.split_whitespace(), &LIBPQ_KEYS) => "postgres",
        _ => {
            return Err(Error::Url {
                problem: format!("it does not start with a known scheme; write {FORMS}"),
            });
        }
    })
}

fn is_scheme_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+-.".contains(character)
}

/// Whether one of the `key=value` pairs has one of these keys.
fn has_key<'a>(pairs: impl Iterator<Item = &'a str>, keys: &[&str]) -> bool {
    pairs
        .filter_map(|pair| pair.split_once('='))
        .any(|(key, _)| keys.iter().any(|known| key.trim().eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_finds_its_feature() {
        for (url, expected) in [
            ("postgresql:///shop", "postgres"),
            ("postgresql+psycopg://localhost/shop", "postgres"),
            ("user=jane dbname=shop password=a:b", "postgres"),
            ("mariadb://localhost/shop", "mysql"),
            ("User Id=sa; Data Source=tcp:localhost,1433", "sqlserver"),
            ("sqlite:server=1.db", "sqlite"),
            ("S3://bucket/prefix", "s3"),
        ] {
            assert_eq!(feature(url).unwrap(), expected);
        }
    }

    #[test]
    fn a_url_that_is_not_understood_is_not_repeated() {
        for url in [
            "oracle://jane:hunter2@host/db",
            "hunter2:x@host",
            "password=hunter2://",
            "hunter2",
            "",
        ] {
            let message = connect(url).unwrap_err().to_string();
            assert!(message.contains("sqlite:PATH") && !message.contains("hunter2"), "{message}");
        }
    }
}
