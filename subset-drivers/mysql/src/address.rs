//! A URL as connection settings, with the spellings of the `mysql` client, sqlx, Prisma, Go and JDBC.

use std::{fmt, path::PathBuf, time::Duration};

use mysql_async::{ClientIdentity, Conn, DriverError, Opts, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use subset_executor::{Error, Result};
use url::{Host, Url};

/// Parameters of other clients that concern a pool, or settings that a session here fixes itself.
const IGNORED: &str = "allowpublickeyretrieval autoreconnect characterencoding charset collation \
    connectionlimit encoding loc multistatements parsetime pool poolmax poolmin pooltimeout \
    prefersocket reconnect servertimezone statementcachecapacity timezone useunicode";

#[derive(Clone)]
pub(crate) struct Address {
    options: Opts,
    security: Security,
    authorities: Option<PathBuf>,
    identity: Option<ClientIdentity>,
    timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Security {
    Disabled,
    Preferred,
    Required,
    VerifyAuthority,
    VerifyIdentity,
}

fn invalid(problem: impl fmt::Display) -> Error {
    Error::Url {
        problem: format!(
            "{problem}; write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with any of @ / ? # in the password percent-encoded"
        ),
    }
}

/// Letter case, hyphens and underscores differ between clients and mean nothing.
fn plain(word: &str) -> String {
    word.to_ascii_lowercase().replace(['-', '_'], "")
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let url = Url::parse(text.trim()).map_err(invalid)?;
        if !["mysql", "mariadb"].contains(&url.scheme()) || url.cannot_be_a_base() {
            return Err(invalid("it does not start with mysql://"));
        }
        // These are what an unencoded password leaves behind, and must not be shown as names.
        let stray = |part: &str| part.contains('@');
        if url.fragment().is_some() || stray(url.path()) || url.query_pairs().any(|it| stray(&it.0))
        {
            return Err(invalid("it has a # or an @ after the host"));
        }
        let decode = |part: &str| match percent_decode_str(part).decode_utf8() {
            Ok(text) => Ok(Some(text.into_owned()).filter(|text| !text.is_empty())),
            Err(_) => Err(invalid("a percent-encoded part is not UTF-8")),
        };
        let host = match url.host() {
            Some(Host::Ipv6(address)) => Some(address.to_string()),
            _ => decode(url.host_str().unwrap_or_default())?,
        };
        let password = decode(url.password().unwrap_or_default())?;
        let mut options = OptsBuilder::default()
            .ip_or_hostname(host.unwrap_or_else(|| "localhost".to_owned()))
            .tcp_port(url.port().unwrap_or(3306))
            .user(decode(url.username())?.or_else(|| std::env::var("USER").ok()))
            .pass(password.or_else(|| std::env::var("MYSQL_PWD").ok()))
            .db_name(decode(url.path().trim_matches('/'))?)
            .prefer_socket(false)
            .client_found_rows(true)
            .stmt_cache_size(0)
            .tcp_keepalive(Some(Duration::from_secs(30)));
        let (mut security, mut authorities, mut certificate, mut key) = (None, None, None, None);
        let mut timeout = Duration::from_secs(15);
        for (name, value) in url.query_pairs() {
            let unknown_value = || Error::Url {
                problem: format!("the value of `{name}` is not one that it takes"),
            };
            match &*plain(&name) {
                "sslmode" | "ssl" | "tls" | "usessl" | "requiressl" | "sslaccept" => {
                    let asked = Security::parse(&plain(&name), &plain(&value)).ok_or_else(|| {
                        Error::Url {
                            problem: format!("the value of `{name}` is not known; write ssl-mode= with DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"),
                        }
                    })?;
                    // Of two that disagree, the safer holds.
                    security = security.filter(|other| *other > asked).or(Some(asked));
                }
                "sslca" | "sslrootcert" => authorities = Some(PathBuf::from(&*value)),
                "sslcert" => certificate = Some(PathBuf::from(&*value)),
                "sslkey" => key = Some(PathBuf::from(&*value)),
                "socket" | "unixsocket" => options = options.socket(Some(&*value)),
                "user" => options = options.user(Some(&*value)),
                "password" => options = options.pass(Some(&*value)),
                "connecttimeout" => {
                    let seconds = value.parse::<u32>().map_err(|_| unknown_value())?;
                    timeout =
                        Duration::from_secs(if seconds == 0 { u32::MAX } else { seconds }.into());
                }
                "enablecleartextplugin" => {
                    let enabled = plain(&value).parse().map_err(|_| unknown_value())?;
                    options = options.enable_cleartext_plugin(enabled);
                }
                other if IGNORED.split(' ').any(|ignored| ignored == other) => {}
                _ if url.query().is_some_and(stray) => {
                    return Err(invalid("it has an @ after the host"));
                }
                _ => {
                    return Err(Error::Url {
                        problem: format!(
                            "`{name}` is not a parameter; there are ssl-mode, ssl-ca, ssl-cert, ssl-key, socket, connect-timeout and enable-cleartext-plugin"
                        ),
                    });
                }
            }
        }
        let identity = match (certificate, key) {
            (Some(certificate), Some(key)) => {
                Some(ClientIdentity::new(certificate.into(), key.into()))
            }
            // Prisma's `sslcert` is the server's authority.
            (Some(authority), None) if authorities.is_none() => {
                authorities = Some(authority);
                None
            }
            (None, None) => None,
            _ => {
                return Err(Error::Url {
                    problem: "give ssl-cert and ssl-key together".to_owned(),
                });
            }
        };
        let security = match security {
            None | Some(Security::Required) if authorities.is_some() => Security::VerifyAuthority,
            asked => asked.unwrap_or(Security::Preferred),
        };
        Ok(Self { options: options.into(), security, authorities, identity, timeout })
    }

    pub(crate) fn with_database(&self, name: &str) -> Self {
        Self { options: self.builder().db_name(Some(name)).into(), ..self.clone() }
    }

    pub(crate) fn has_database(&self) -> bool {
        self.options.db_name().is_some()
    }

    fn builder(&self) -> OptsBuilder {
        OptsBuilder::from_opts(self.options.clone())
    }

    pub(crate) async fn connect(&self) -> mysql_async::Result<Conn> {
        tokio::time::timeout(self.timeout, self.negotiate()).await.unwrap_or_else(|_| {
            let problem = format!("no answer in {} seconds", self.timeout.as_secs());
            Err(std::io::Error::new(std::io::ErrorKind::TimedOut, problem).into())
        })
    }

    async fn negotiate(&self) -> mysql_async::Result<Conn> {
        if self.security == Security::Disabled || self.options.socket().is_some() {
            return Conn::new(self.builder()).await;
        }
        // mysql_async uses the process's provider, and panics if two are linked and none is chosen.
        if CryptoProvider::get_default().is_none() {
            let _ = aws_lc_rs::default_provider().install_default();
        }
        let mut tls = SslOpts::default()
            .with_client_identity(self.identity.clone())
            .with_danger_accept_invalid_certs(self.security < Security::VerifyAuthority)
            .with_danger_skip_domain_validation(self.security < Security::VerifyIdentity);
        if let Some(path) = &self.authorities {
            let authorities = tokio::fs::read(path).await.map_err(|error| {
                std::io::Error::other(format!("cannot read {}: {error}", path.display()))
            })?;
            tls = tls.with_root_certs(vec![authorities.into()]).with_disable_built_in_roots(true);
        }
        let error = match Conn::new(self.builder().ssl_opts(tls.clone())).await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        match (self.security, &error, name_in_certificate(&error)) {
            (
                Security::Preferred,
                mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer),
                _,
            ) => Conn::new(self.builder()).await,
            // rustls refuses old protocols and version 1 certificates, even unverified ones.
            (Security::Preferred, _, _) if tls_error(&error).is_some() => {
                Conn::new(self.builder()).await
            }
            // mysql_async fails to skip the name check under current rustls. Asking for the
            // certificate's own name has the same effect, and the chain is still verified.
            (Security::VerifyAuthority, _, Some(name)) => {
                let tls = tls.with_danger_tls_hostname_override(Some(name));
                Conn::new(self.builder().ssl_opts(tls)).await
            }
            _ => Err(error),
        }
    }
}

fn tls_error(error: &mysql_async::Error) -> Option<&rustls::Error> {
    let mysql_async::Error::Io(mysql_async::IoError::Io(error)) = error else { return None };
    error.get_ref()?.downcast_ref()
}

/// A name that the server's certificate is valid for, if the host's name was all that was wrong.
fn name_in_certificate(error: &mysql_async::Error) -> Option<String> {
    let rustls::Error::InvalidCertificate(rustls::CertificateError::NotValidForNameContext {
        presented,
        ..
    }) = tls_error(error)?
    else {
        return None;
    };
    // Each is printed as `DnsName("*.example.com")` or `IpAddress(10.0.0.1)`.
    let (_, name) = presented.first()?.strip_suffix(')')?.split_once('(')?;
    Some(name.trim_matches('"').replace('*', "any"))
}

impl Security {
    fn parse(parameter: &str, value: &str) -> Option<Self> {
        Some(match (parameter, value) {
            ("requiressl", "false") | (_, "preferred" | "prefer" | "allow") => Self::Preferred,
            (_, "disabled" | "disable" | "false" | "0") => Self::Disabled,
            // To Go's driver and to mysql_async, `true` includes verification.
            ("tls" | "requiressl", "true") => Self::VerifyIdentity,
            (_, "verifyidentity" | "verifyfull" | "strict") => Self::VerifyIdentity,
            (_, "required" | "require" | "true" | "1" | "trust") => Self::Required,
            (_, "skipverify" | "acceptinvalidcerts") => Self::Required,
            (_, "verifyca") => Self::VerifyAuthority,
            _ => return None,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = &self.options;
        let user = options.user().map(|user| format!("{user}@")).unwrap_or_default();
        let (host, database) = (options.ip_or_hostname(), options.db_name().unwrap_or_default());
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        match options.socket() {
            Some(socket) => write!(formatter, "mysql://{user}{host}/{database}?socket={socket}"),
            None => write!(formatter, "mysql://{user}{host}:{}/{database}", options.tcp_port()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clients_spelling_of_tls_is_understood() {
        for (query, expected) in [
            ("charset=utf8mb4", Security::Preferred),
            ("ssl-mode=DISABLED", Security::Disabled),
            ("sslMode=VERIFY_IDENTITY", Security::VerifyIdentity),
            ("sslmode=require", Security::Required),
            ("ssl_ca=ca.pem", Security::VerifyAuthority),
            ("sslaccept=strict&sslcert=ca.pem", Security::VerifyIdentity),
            ("tls=true", Security::VerifyIdentity),
            ("tls=skip-verify", Security::Required),
            ("ssl-mode=verify_ca&useSSL=true", Security::VerifyAuthority),
        ] {
            let address = Address::parse(&format!("mysql://jane@host/shop?{query}")).unwrap();
            assert_eq!(address.security, expected, "{query}");
        }
    }

    #[test]
    fn a_password_is_never_shown() {
        let address = Address::parse("mariadb://jane:hunter%402@[::1]:3307/my%20shop").unwrap();
        assert_eq!(address.options.pass(), Some("hunter@2"));
        assert_eq!(address.to_string(), "mysql://jane@[::1]:3307/my shop");
        for url in [
            "mysql://jane:12/hunter2@host/shop",
            "mysql://jane:12#hunter2@host/shop",
            "mysql://jane:12?hunter2=x@host/shop",
            "mysql://jane:hunter2/x@host/shop",
            "mysql:jane:hunter2@host",
            "mysql://jane:hunter2@host/shop?ssl-mode=sometimes",
        ] {
            let message = Address::parse(url).err().unwrap().to_string();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
