//! Connection settings, gathered as libpq gathers them: the string, then its service, then the
//! environment. tokio-postgres reads none but the first, and rejects libpq's TLS parameters.

mod files;
mod parse;
#[cfg(test)]
mod tests;
mod tls;

use std::{path::PathBuf, time::Duration};

use parse::Parameters;
use subset_executor::{Error, Result};
pub use tls::Tls;
use tokio_postgres::Config;

use crate::sql;

/// The parameters that this module interprets, each with its environment variable.
const OWN: [(&str, &str); 14] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
];

/// The parameters that tokio-postgres interprets.
const PASSED_ON: [(&str, &str); 9] = [
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_retries", ""),
];

/// Parameters of libpq, Prisma and sqlx that change nothing about where or how safely we connect.
const IGNORED: [&str; 12] = [
    "client_encoding",
    "connection_limit",
    "fallback_application_name",
    "keepalives_count",
    "load_balance_hosts",
    "pgbouncer",
    "pool_timeout",
    "schema",
    "sslcompression",
    "sslsni",
    "statement-cache-capacity",
    "tcp_user_timeout",
];

const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// Everything needed to connect. It has no `Debug`, since it holds the password.
#[derive(Clone)]
pub struct Settings {
    pub servers: Vec<Server>,
    pub database: String,
    pub connect_timeout: Duration,
    pub tls: Tls,
    /// `PGTZ`, which `psql` would apply to the user's predicates.
    pub time_zone: Option<String>,
    user: String,
    password: Option<String>,
    password_file: PathBuf,
    common: Config,
}

/// One of the servers to try in turn.
#[derive(Clone)]
pub struct Server {
    host: String,
    address: Option<std::net::IpAddr>,
    port: u16,
}

impl Server {
    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/') && self.address.is_none()
    }
}

fn invalid(problem: impl Into<String>) -> Error {
    Error::Url { problem: problem.into() }
}

impl Settings {
    pub fn new(text: &str, environment: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let (home, own_folder, password_file) = match cfg!(windows) {
            true => ("APPDATA", "postgresql", "postgresql/pgpass.conf"),
            false => ("HOME", ".postgresql", ".pgpass"),
        };
        let home = PathBuf::from(variable(home).unwrap_or_default());

        let mut parameters = parse::parse(text)?;
        if let Some(name) = parameters.get("service").cloned().or_else(|| variable("PGSERVICE")) {
            let file = variable("PGSERVICEFILE").map_or(home.join(".pg_service.conf"), Into::into);
            let mut service = files::service(&file, &name)
                .ok_or_else(|| invalid(format!("{} has no service [{name}]", file.display())))?;
            service.append(&mut parameters);
            parameters = service;
        }
        check_names(&parameters)?;
        for (key, name) in OWN.iter().chain(&PASSED_ON).filter(|(_, name)| !name.is_empty()) {
            if let Some(value) = variable(name) {
                parameters.entry((*key).to_owned()).or_insert(value);
            }
        }

        let get = |key: &str| parameters.get(key).cloned();
        let user = get("user").or_else(|| whoami::username().ok());
        let user = user.ok_or_else(|| invalid("it names no user; write postgres://USER@HOST"))?;
        let seconds = get("connect_timeout").map_or(Ok(0), |seconds| seconds.parse::<u16>());
        let seconds = seconds.map_err(|_| invalid("connect_timeout is a number of seconds"))?;
        Ok(Self {
            servers: servers(&parameters)?,
            database: get("dbname").unwrap_or_else(|| user.clone()),
            connect_timeout: Duration::from_secs(if seconds == 0 { 15 } else { seconds.into() }),
            tls: Tls::new(&parameters, &home.join(own_folder))?,
            time_zone: variable("PGTZ"),
            user,
            password: get("password"),
            password_file: get("passfile").map_or(home.join(password_file), Into::into),
            common: common(&parameters)?,
        })
    }

    /// The URL, with no password and no parameters.
    pub fn describe(&self) -> String {
        let servers =
            self.servers.iter().map(|Server { host, port, .. }| match host.contains(':') {
                true => format!("[{host}]:{port}"),
                false => format!("{}:{port}", host.replace('/', "%2F")),
            });
        format!("postgres://{}@{}/{}", self.user, sql::join(servers, ","), self.database)
    }

    pub fn config(&self, server: &Server) -> Config {
        let mut config = self.common.clone();
        config.host(&server.host).port(server.port).user(&self.user).dbname(&self.database);
        if let Some(address) = server.address {
            config.hostaddr(address);
        }
        let is_local = SOCKET_FOLDERS.contains(&&*server.host);
        let host = if is_local { "localhost" } else { &server.host };
        let wanted = [host, &server.port.to_string(), &self.database, &self.user];
        let password = self.password.clone();
        if let Some(password) = password.or_else(|| files::password(&self.password_file, wanted)) {
            config.password(password);
        }
        config
    }
}

fn check_names(parameters: &Parameters) -> Result<()> {
    let known = |key: &str| OWN.iter().chain(&PASSED_ON).any(|(name, _)| *name == key);
    for (key, value) in parameters {
        let declines_kerberos = key == "gssencmode" && value != "require";
        if !known(key) && !IGNORED.contains(&&**key) && !declines_kerberos {
            // An unescaped password can spill into what looks like a parameter.
            let is_name = key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
            let shown = if is_name && !value.contains('@') { key } else { "given" };
            return Err(invalid(format!("the parameter {shown} is not supported; remove it")));
        }
    }
    Ok(())
}

fn servers(parameters: &Parameters) -> Result<Vec<Server>> {
    let list = |key: &str| -> Vec<&str> {
        parameters.get(key).map_or(Vec::new(), |value| value.split(',').collect())
    };
    let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(addresses.len()).max(1);
    if ports.len() > 1 && ports.len() != count {
        return Err(invalid("give one port, or one for each host"));
    }
    let server = |index: usize| {
        let entry = |list: &[&str], index: usize| {
            list.get(index).filter(|entry| !entry.is_empty()).map(|entry| (*entry).to_owned())
        };
        let port = entry(&ports, if ports.len() == 1 { 0 } else { index });
        let port = port.map_or(Ok(5432), |port| port.parse());
        let port = port.map_err(|_| invalid("the port is not a number up to 65535"))?;
        let address = entry(&addresses, index);
        let host = entry(&hosts, index).or(address.clone()).unwrap_or_else(|| local_host(port));
        let address = address.map(|address| address.parse()).transpose();
        let address = address.map_err(|_| invalid("hostaddr is not an IP address"))?;
        Ok(Server { host, address, port })
    };
    (0..count).map(server).collect()
}

/// libpq has its socket folder compiled in. This looks in those that its usual builds use.
fn local_host(port: u16) -> String {
    let listens = |folder: &&str| PathBuf::from(format!("{folder}/.s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.into_iter().find(listens).unwrap_or("localhost").to_owned()
}

fn common(parameters: &Parameters) -> Result<Config> {
    // The keepalives notice a lost network within half a minute.
    let mut text =
        "application_name=subset keepalives_idle=10 keepalives_interval=5 keepalives_retries=3"
            .to_owned();
    let mut config = Config::new();
    for key in PASSED_ON.map(|(key, _)| key) {
        if let Some(value) = parameters.get(key) {
            text += &format!(" {key}='{}'", value.replace('\\', r"\\").replace('\'', r"\'"));
        }
        config =
            text.parse().map_err(|_| invalid(format!("the value of {key} is not supported")))?;
    }
    Ok(config)
}
