//! Connection settings, from a URL, a JDBC string or an ADO.NET string.
//!
//! All three come down to one list of settings. A mistyped password can spill into any part of the
//! text, so no message here repeats a name or a value.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use subset_executor::{Error, Result};
use tiberius::{AuthMethod, Config, EncryptionLevel};
use url::Url;

const FORMS: &str = "write sqlserver://USER:PASSWORD@HOST:PORT/DATABASE, with special characters \
                     percent-encoded, or Server=HOST,PORT;Database=NAME;User Id=USER;Password='PASSWORD'";

/// Settings of other clients that mean nothing to one that opens a single plain connection.
const IGNORED: [&str; 15] = [
    "columnencryptionsetting",
    "connectionlifetime",
    "connectretrycount",
    "connectretryinterval",
    "currentlanguage",
    "driver",
    "enlist",
    "loadbalancetimeout",
    "maxpoolsize",
    "minpoolsize",
    "multipleactiveresultsets",
    "multisubnetfailover",
    "packetsize",
    "persistsecurityinfo",
    "pooling",
];

/// How a source keeps its reads consistent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    Snapshot,
    /// By locks, which hold up writers until the run ends.
    Serializable,
}

#[derive(Clone)]
pub struct Settings {
    pub host: String,
    pub port: Option<u16>,
    pub instance: Option<String>,
    pub database: Option<String>,
    pub isolation: Isolation,
    /// Read what the login can see, even where security policies or masks may hide more.
    pub accept_hidden_data: bool,
    pub connect_timeout: Duration,
    pub lock_timeout: Duration,
    command_timeout: Option<Duration>,
    user: Option<String>,
    password: String,
    encryption: EncryptionLevel,
    trust_any_certificate: bool,
    authority: Option<String>,
    certificate_host: Option<String>,
    application: String,
    workstation: Option<String>,
    read_only_intent: bool,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self> {
        let mut settings = Self {
            host: String::new(),
            port: None,
            instance: None,
            database: None,
            isolation: Isolation::Snapshot,
            accept_hidden_data: false,
            connect_timeout: Duration::from_secs(15),
            lock_timeout: Duration::from_secs(10),
            command_timeout: None,
            user: None,
            password: String::new(),
            encryption: EncryptionLevel::Required,
            trust_any_certificate: false,
            authority: None,
            certificate_host: None,
            application: "subset".to_owned(),
            workstation: None,
            read_only_intent: false,
        };
        settings.read(text.trim()).map_err(|problem| Error::Url { problem })?;
        Ok(settings)
    }

    fn read(&mut self, text: &str) -> Result<(), String> {
        let text = text.strip_prefix("jdbc:").unwrap_or(text);
        let after_scheme = text.split_once("://").filter(|(scheme, _)| {
            ["sqlserver", "mssql"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        });
        let settings = match after_scheme.map(|(_, rest)| rest.split_once(';')) {
            None => pairs(text)?,
            Some(Some((address, rest))) if is_jdbc_address(address) => {
                self.set_address(address)?;
                pairs(rest)?
            }
            Some(_) => self.read_url(text)?,
        };
        for (position, (name, value)) in settings.into_iter().enumerate() {
            self.set(&name, value)
                .map_err(|problem| format!("setting number {} {problem}", position + 1))?;
        }
        if self.host.is_empty() {
            return Err(format!("it names no server; {FORMS}"));
        }
        if self.trust_any_certificate && self.authority.is_some() {
            return Err("give TrustServerCertificate or TrustServerCertificateCA, not both".into());
        }
        Ok(())
    }

    fn read_url(&mut self, text: &str) -> Result<Vec<(String, String)>, String> {
        let url = Url::parse(text).map_err(|error| format!("{error}; {FORMS}"))?;
        // An unescaped `/`, `?` or `#` ends the authority early, and the password would pass for a port.
        if url.fragment().is_some()
            || url.path().contains('@')
            || url.query_pairs().any(|(name, _)| name.contains('@'))
        {
            return Err(format!("it has a stray `#` or `@`; {FORMS}"));
        }
        let decode = |part: &str| match percent_decode_str(part).decode_utf8() {
            Ok(decoded) => Ok(decoded.into_owned()),
            Err(_) => Err(format!("a percent-encoded part is not UTF-8; {FORMS}")),
        };
        let filled = |part: String| Some(part).filter(|part| !part.is_empty());
        self.set_address(&decode(url.host_str().unwrap_or_default())?)?;
        self.port = url.port();
        self.user = filled(decode(url.username())?);
        self.password = decode(url.password().unwrap_or_default())?;
        let settings: Vec<_> = url.query_pairs().into_owned().collect();
        let path = filled(decode(url.path().trim_matches('/'))?);
        // Go's driver puts the instance in the path and the database in the query.
        if settings.iter().any(|(name, _)| name.eq_ignore_ascii_case("database")) {
            self.instance = path.or(self.instance.take());
        } else {
            self.database = path;
        }
        Ok(settings)
    }

    /// `[tcp:]HOST[\INSTANCE][,PORT]`, or with a colon before the port.
    fn set_address(&mut self, address: &str) -> Result<(), String> {
        let address = address.trim();
        let address = match address.split_once(':') {
            Some((protocol, rest)) if protocol.eq_ignore_ascii_case("tcp") => rest,
            _ => address,
        };
        let by_colon = || {
            let (host, port) = address.rsplit_once(':')?;
            (host.ends_with(']') || !host.contains(':')).then_some((host, port))
        };
        let place = match address.rsplit_once(',').or_else(by_colon) {
            Some((place, port)) => {
                self.port = Some(parse_port(port)?);
                place
            }
            None => address,
        };
        let (host, instance) = place.split_once('\\').unwrap_or((place, ""));
        self.instance = (!instance.is_empty()).then(|| instance.to_owned());
        self.host = match host.trim() {
            "." | "(local)" => "localhost",
            host => host.trim_matches(['[', ']']),
        }
        .to_owned();
        Ok(())
    }

    fn set(&mut self, name: &str, value: String) -> Result<(), String> {
        let name = name.replace([' ', '_'], "").to_ascii_lowercase();
        let word = value.replace([' ', '_'], "").to_ascii_lowercase();
        let flag = || match &*word {
            "true" | "yes" | "1" | "sspi" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err("must be true or false"),
        };
        // Zero means no limit, as in ADO.NET. The longest wait that the server takes stands in for it.
        let seconds = || match word.parse::<u32>() {
            Ok(0 | 2_000_000..) => Ok(Duration::from_secs(2_000_000)),
            Ok(seconds) => Ok(Duration::from_secs(seconds.into())),
            Err(_) => Err("must be a whole number of seconds"),
        };
        match &*name {
            "server" | "datasource" | "address" | "addr" | "networkaddress" | "servername" => {
                self.set_address(&value)?;
            }
            "port" | "portnumber" => self.port = Some(parse_port(&value)?),
            "instance" | "instancename" => self.instance = Some(value),
            "database" | "initialcatalog" | "databasename" => self.database = Some(value),
            "user" | "userid" | "uid" | "username" => self.user = Some(value),
            "password" | "pwd" => self.password = value,
            "encrypt" => {
                self.encryption = match &*word {
                    "true" | "yes" | "mandatory" => EncryptionLevel::Required,
                    "false" | "no" | "optional" => EncryptionLevel::Off,
                    "strict" => EncryptionLevel::Strict,
                    "disable" | "dangerplaintext" => EncryptionLevel::NotSupported,
                    _ => return Err("(Encrypt) must be true, false, strict or disable".into()),
                }
            }
            "trustservercertificate" => self.trust_any_certificate = flag()?,
            "trustservercertificateca" | "certificate" => self.authority = Some(value),
            "hostnameincertificate" => self.certificate_host = Some(value),
            "applicationname" | "app" | "appname" => self.application = value,
            "workstationid" | "wsid" => self.workstation = Some(value),
            "applicationintent" => self.read_only_intent = word == "readonly",
            "connecttimeout" | "connectiontimeout" | "logintimeout" | "timeout" => {
                self.connect_timeout = seconds()?;
            }
            "commandtimeout" => self.command_timeout = Some(seconds()?),
            "locktimeout" => self.lock_timeout = seconds()?,
            "isolation" => {
                self.isolation = match &*word {
                    "snapshot" => Isolation::Snapshot,
                    "serializable" => Isolation::Serializable,
                    _ => return Err("(Isolation) must be snapshot or serializable".into()),
                }
            }
            "accepthiddendata" => self.accept_hidden_data = flag()?,
            "integratedsecurity" | "trustedconnection" if !flag()? => {}
            "authentication" if word == "sqlpassword" => {}
            "integratedsecurity" | "trustedconnection" | "authentication" => {
                return Err("asks for Windows or Entra authentication, which this driver lacks; \
                            give the User Id and Password of a SQL login"
                    .into());
            }
            name if IGNORED.contains(&name) => {}
            _ => {
                return Err(
                    "is not known; check its spelling, and quote a value that holds a `;`".into()
                );
            }
        }
        Ok(())
    }

    /// The URL, with no password.
    pub fn describe(&self) -> String {
        let part = |before: &str, part: Option<String>, after: &str| {
            part.map(|part| format!("{before}{part}{after}")).unwrap_or_default()
        };
        format!(
            "sqlserver://{}{}{}{}{}",
            part("", self.user.clone(), "@"),
            self.bracketed_host(),
            part("\\", self.instance.clone(), ""),
            part(":", self.port.map(|port| port.to_string()), ""),
            part("/", self.database.clone(), "")
        )
    }

    fn bracketed_host(&self) -> String {
        if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() }
    }

    pub fn config(&self) -> Config {
        let mut config = Config::new();
        config.host(&self.host);
        // A port settles which instance is meant, so the browser service is not asked.
        match (self.port, &self.instance) {
            (Some(port), _) => config.port(port),
            (None, Some(instance)) => config.instance_name(instance),
            (None, None) => {}
        }
        self.database.iter().for_each(|name| config.database(name));
        self.authority.iter().for_each(|path| config.trust_cert_ca(path));
        self.certificate_host.iter().for_each(|host| config.hostname_in_certificate(host));
        self.workstation.iter().for_each(|name| config.client_name(name));
        if self.trust_any_certificate {
            config.trust_cert();
        }
        let user = self.user.as_deref().unwrap_or_default();
        config.authentication(AuthMethod::sql_server(user, &self.password));
        config.encryption(self.encryption);
        config.application_name(&self.application);
        config.readonly(self.read_only_intent);
        config.handshake_timeout(None);
        config.command_timeout(self.command_timeout);
        // The largest that an encrypted connection allows, rounded down to whole sectors.
        config.packet_size(15_872);
        config
    }
}

/// Whether the text before the first `;` is a host and port, rather than a user and half a password.
fn is_jdbc_address(address: &str) -> bool {
    let port = address.rsplit_once(':').map(|(_, port)| port);
    !address.contains(['@', '/', '?'])
        && port.is_none_or(|port| port.ends_with(']') || parse_port(port).is_ok())
}

fn parse_port(text: &str) -> Result<u16, String> {
    text.trim().parse().map_err(|_| "has a port that is not a number up to 65535".to_owned())
}

/// `name=value;…`. A value may stand in quotes or braces, within which the closing mark is doubled.
fn pairs(text: &str) -> Result<Vec<(String, String)>, String> {
    let mut found = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|mark: char| mark == ';' || mark.is_whitespace());
        if rest.is_empty() {
            return Ok(found);
        }
        let broken = || format!("setting number {} is not NAME=VALUE; {FORMS}", found.len() + 1);
        let (name, tail) = rest.split_once('=').ok_or_else(broken)?;
        let tail = tail.trim_start();
        let (value, after) = match tail.chars().next() {
            Some('{') => quoted(&tail[1..], '}').ok_or_else(broken)?,
            Some(mark @ ('\'' | '"')) => quoted(&tail[1..], mark).ok_or_else(broken)?,
            _ => {
                let (value, after) = tail.split_once(';').unwrap_or((tail, ""));
                (value.trim_end().to_owned(), after)
            }
        };
        found.push((name.trim().to_owned(), value));
        rest = after;
    }
}

fn quoted(mut text: &str, close: char) -> Option<(String, &str)> {
    let mut value = String::new();
    loop {
        let (part, after) = text.split_once(close)?;
        value.push_str(part);
        let Some(more) = after.strip_prefix(close) else {
            let after = after.trim_start();
            return (after.is_empty() || after.starts_with(';')).then_some((value, after));
        };
        value.push(close);
        text = more;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_the_same_settings() {
        for text in [
            "sqlserver://jane:p%3B'%7D%C3%A9@db:1444/shop",
            "MSSQL://jane:p;'}é@db:1444?database=shop",
            "sqlserver://db:1444;database=shop;user=jane;password={p;'}}é}",
            "jdbc:sqlserver://db:1444;databaseName=shop;user=jane;password={p;'}}é};",
            " Data Source=tcp:db,1444; Initial Catalog=shop; User ID=jane; Password='p;''}é';\
             MultipleActiveResultSets=True;Integrated Security=false\n",
        ] {
            let settings = Settings::parse(text).unwrap();
            assert_eq!(settings.describe(), "sqlserver://jane@db:1444/shop", "{text}");
            assert_eq!(settings.password, "p;'}é", "{text}");
        }
    }

    #[test]
    fn instances_and_local_names_are_understood() {
        for (text, expected) in [
            (r"Server=.\EXPRESS;Database=shop", r"sqlserver://localhost\EXPRESS/shop"),
            ("sqlserver://db/EXPRESS?database=shop", r"sqlserver://db\EXPRESS/shop"),
            ("sqlserver://db%5CEXPRESS/shop", r"sqlserver://db\EXPRESS/shop"),
            ("sqlserver://[::1]:1444", "sqlserver://[::1]:1444"),
            ("Server=::1,1444", "sqlserver://[::1]:1444"),
        ] {
            assert_eq!(Settings::parse(text).unwrap().describe(), expected);
        }
    }

    #[test]
    fn a_broken_string_is_refused_and_not_repeated() {
        for text in [
            "",
            "Server=db;Password=a;hunter2",
            "Server=db;Password=a;hunter2=b",
            "Server=db;Password='hunter2",
            "Server=db;Password='a'hunter2",
            "Server=db,hunter2",
            "Server=db;Trusted_Connection=yes",
            "Server=db;TrustServerCertificate=true;TrustServerCertificateCA=ca.pem",
            "sqlserver://jane:1/hunter2@db/shop",
            "sqlserver://jane:1?hunter2@db/shop",
            "sqlserver://jane:1#hunter2@db/shop",
            "sqlserver://jane:hunter2",
        ] {
            let message = Settings::parse(text).err().expect(text).to_string();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
