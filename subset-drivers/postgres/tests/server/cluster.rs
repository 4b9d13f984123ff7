//! Servers of a test's own, for cases that need to configure or to harm one.

use std::{
    fs,
    net::TcpListener,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::support::run;

const NOBODY: u32 = 65534;

/// A folder and a port for a server, which refuses to run as root.
pub struct Site {
    folder: TempDir,
    pub port: u16,
    as_root: bool,
}

impl Site {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let as_root = run(Command::new("id").arg("-u"), "") == "0";
        if as_root {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { folder, port, as_root }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `line` is a program and its arguments, none of which holds a space.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path());
        if self.as_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn run(&self, line: &str) {
        run(&mut self.command(line), "");
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }
}

pub struct Cluster(pub Site);

impl Cluster {
    /// `configure` may add to `data/postgresql.auto.conf` and replace `data/pg_hba.conf`.
    pub fn new(configure: impl FnOnce(&Site)) -> Self {
        let site = Site::new();
        site.run("initdb -D data -U postgres -A trust -E UTF8 --no-locale --no-sync");
        configure(&site);
        Self::start(site)
    }

    pub fn standby(&self) -> Self {
        let site = Site::new();
        site.run(&format!("pg_basebackup -D data -R -c fast --no-sync -d {}", self.0.url()));
        Self::start(site)
    }

    fn start(site: Site) -> Self {
        let options = format!("-p {} -k {} -h 127.0.0.1 -F", site.port, site.path("").display());
        run(site.command("pg_ctl start -w -D data -l log -o").arg(options), "");
        Self(site)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.0.command("pg_ctl stop -m immediate -D data").output();
    }
}

/// PgBouncer in transaction mode, in front of every database of a cluster.
pub struct Pooler {
    pub site: Site,
    process: Child,
}

impl Pooler {
    pub fn new(cluster: &Cluster, connections: u32) -> Self {
        let site = Site::new();
        let configuration = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = {connections}\n",
            cluster.0.port, site.port
        );
        fs::write(site.path("pool.ini"), configuration).unwrap();
        let process = site
            .command("pgbouncer pool.ini")
            .stderr(Stdio::null())
            .spawn()
            .expect("pgbouncer is on the PATH");
        let pooler = Self { site, process };
        for _ in 0..200 {
            if std::net::TcpStream::connect(("127.0.0.1", pooler.site.port)).is_ok() {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
