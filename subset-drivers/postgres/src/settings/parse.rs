//! The two forms of a connection string, as libpq reads them.
//!
//! A malformed string may have its password anywhere, so no error quotes from it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use subset_executor::Result;

use super::invalid;

pub type Parameters = BTreeMap<String, String>;

const ENCODE: &str = "percent-encode any of / ? @ % in the user name, password or database name";

pub fn parse(text: &str) -> Result<Parameters> {
    let text = text.trim();
    let mut parameters = match text.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('=') => {
            // SQLAlchemy names its client library after a plus.
            let engine = scheme.split('+').next().unwrap_or_default().to_ascii_lowercase();
            if !matches!(&*engine, "postgres" | "postgresql") {
                return Err(invalid("a PostgreSQL URL starts with postgres:// or postgresql://"));
            }
            url(rest)?
        }
        _ => pairs(text)?,
    };
    parameters.retain(|_, value| !value.is_empty());
    Ok(parameters)
}

fn url(rest: &str) -> Result<Parameters> {
    let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = location.split_once('/').unwrap_or((location, ""));
    if database.contains('@') {
        return Err(invalid(format!("it has an @ after the host; {ENCODE}")));
    }
    let (credentials, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    if !ports.iter().all(|port| port.is_empty() || port.parse::<u16>().is_ok()) {
        return Err(invalid(format!("its port is not a number up to 65535; {ENCODE}")));
    }

    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut parameters = Parameters::new();
    let parts = [user, password, &hosts, &ports, database];
    for (key, value) in ["user", "password", "host", "port", "dbname"].into_iter().zip(parts) {
        parameters.insert(key.to_owned(), decode(value)?);
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let Some((key, value)) = pair.split_once('=') else {
            return Err(invalid(format!("a parameter after the ? has no value; {ENCODE}")));
        };
        match (key, value) {
            ("ssl", "true" | "1") => parameters.insert("sslmode".into(), "require".into()),
            ("ssl", "false" | "0") => parameters.insert("sslmode".into(), "disable".into()),
            _ => parameters.insert(decode(key)?, decode(value)?),
        };
    }
    Ok(parameters)
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.strip_prefix(':').unwrap_or(rest)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decode(part: &str) -> Result<String> {
    let decoded = percent_decode_str(part).decode_utf8();
    decoded.map(Into::into).map_err(|_| invalid(format!("an escape is not UTF-8; {ENCODE}")))
}

fn pairs(mut rest: &str) -> Result<Parameters> {
    let mut parameters = Parameters::new();
    while !rest.is_empty() {
        let Some((key, after)) = rest.split_once('=') else {
            return Err(invalid(
                "write postgres://USER@HOST/DATABASE, or pairs such as host=HOST dbname='MY DATA'",
            ));
        };
        let after = after.trim_start();
        let quoted = after.starts_with('\'');
        let mut characters = after[usize::from(quoted)..].chars();
        let mut value = String::new();
        loop {
            match characters.next() {
                Some('\\') => value.extend(characters.next()),
                Some('\'') if quoted => break,
                Some(space) if !quoted && space.is_whitespace() => break,
                Some(character) => value.push(character),
                None if quoted => return Err(invalid("a quoted value has no closing quote")),
                None => break,
            }
        }
        parameters.insert(key.trim().to_owned(), value);
        rest = characters.as_str().trim_start();
    }
    Ok(parameters)
}
