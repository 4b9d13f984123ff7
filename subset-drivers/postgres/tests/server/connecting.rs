//! TLS, passwords, sockets, standbys and poolers.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use subset_core::Spec;
use subset_executor::{Database, Error, Result};
use subset_postgres::Postgres;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::{
    cluster::{Cluster, Pooler, Site},
    support::*,
};

const NEW_KEY: &str = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";

fn self_signed(site: &Site, file: &str, name: &str) {
    site.run(&format!(
        "openssl req -x509 {NEW_KEY} -subj /CN={name} -keyout {file}.key -out {file}.crt"
    ));
}

fn signed(site: &Site, file: &str, name: &str, extension: &str) {
    fs::write(site.path("extension"), extension).unwrap();
    site.run(&format!("openssl req {NEW_KEY} -subj /CN={name} -keyout {file}.key -out request"));
    site.run(&format!("openssl x509 -req -in request -CA ca.crt -CAkey ca.key -CAcreateserial -extfile extension -out {file}.crt"));
}

async fn connect(site: &Site, parameters: &str) -> Result<()> {
    let parameters = parameters.replace('$', site.path("").to_str().unwrap());
    Postgres::from_url(&format!("port={} dbname=postgres user=postgres {parameters}", site.port))?
        .source()
        .await
        .map(drop)
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs and openssl"]
async fn each_sslmode_checks_what_it_promises() {
    let cluster = Cluster::new(|site| {
        self_signed(site, "ca", "authority");
        self_signed(site, "other", "authority");
        signed(site, "data/server", "server", "subjectAltName=DNS:localhost");
        signed(site, "client", "certified", "basicConstraints=CA:FALSE");
        fs::write(site.path("data/postgresql.auto.conf"), "ssl = on\nssl_ca_file = '../ca.crt'")
            .unwrap();
        let rules = "local all all trust\nhostssl all certified all cert\nhostssl all ann all scram-sha-256\n\
                     hostssl all postgres all trust\nhostnossl all clear all trust";
        fs::write(site.path("data/pg_hba.conf"), rules).unwrap();
    });
    let site = &cluster.0;
    psql(
        &site.url(),
        "SET password_encryption = 'scram-sha-256'; CREATE USER certified; CREATE USER clear; CREATE USER ann PASSWORD 'a:b'",
    );
    fs::write(site.path("passwords"), r"localhost:*:*:ann:a\:b").unwrap();
    fs::set_permissions(site.path("passwords"), fs::Permissions::from_mode(0o600)).unwrap();

    for parameters in [
        "host=$ sslmode=require",
        "host=127.0.0.1",
        "host=127.0.0.1 user=clear",
        "host=127.0.0.1 sslmode=allow",
        "host=127.0.0.1 sslmode=require",
        "host=127.0.0.1 sslmode=verify-ca sslrootcert=$ca.crt",
        "host=localhost sslmode=verify-full sslrootcert=$ca.crt",
        "host=localhost hostaddr=127.0.0.1 sslmode=verify-full sslrootcert=$ca.crt",
        "host=$absent,localhost user=certified sslcert=$client.crt sslkey=$client.key",
        "host=localhost user=ann passfile=$passwords channel_binding=require",
    ] {
        connect(site, parameters).await.unwrap_or_else(|error| panic!("{parameters}: {error}"));
    }
    for (parameters, words) in [
        ("host=127.0.0.1 sslmode=disable", "pg_hba.conf"),
        ("host=127.0.0.1 sslmode=require user=clear", "pg_hba.conf"),
        ("host=127.0.0.1 sslmode=verify-full sslrootcert=$ca.crt", "not valid for name"),
        ("host=localhost sslmode=verify-full", "sslrootcert"),
        ("host=localhost sslmode=verify-ca sslrootcert=$other.crt", "invalid peer certificate"),
        ("host=localhost sslmode=require sslrootcert=$other.crt", "invalid peer certificate"),
        ("host=localhost sslmode=verify-ca sslrootcert=$absent.crt", "absent.crt"),
        ("host=localhost user=certified", "certificate"),
        ("host=localhost user=ann", "PGPASSWORD"),
        ("host=localhost user=ann password=wrong", "check the user and the password"),
        ("host=localhost dbname=absent", "createdb"),
    ] {
        assert_fails(connect(site, parameters).await, words);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs and openssl"]
async fn a_self_signed_certificate_is_its_own_authority() {
    let cluster = Cluster::new(|site| {
        self_signed(site, "data/server", "localhost");
        fs::write(site.path("data/postgresql.auto.conf"), "ssl = on").unwrap();
    });
    let verified = "sslmode=verify-full sslrootcert=$data/server.crt";
    connect(&cluster.0, &format!("host=localhost {verified}")).await.unwrap();
    assert_fails(connect(&cluster.0, &format!("host=127.0.0.1 {verified}")).await, "certificate");
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up() {
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url =
        format!("postgres://ann:hunter@{}/shop?connect_timeout=1", mute.local_addr().unwrap());
    let database = Postgres::from_url(&url).unwrap();
    let error = database.source().await.err().unwrap();
    assert!(matches!(error, Error::Connection { .. }), "{error}");
    assert!(!format!("{error} {error:?} {database:?}").contains("hunter"));
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES and PostgreSQL's programs"]
async fn a_standby_is_a_source_for_any_database_but_its_primary() {
    let primary = Cluster::new(|_| {});
    let original = Db::on(
        &primary.0.url(),
        "",
        &format!(
            "{SHOPS} {} GRANT SELECT ON ALL TABLES IN SCHEMA public TO :own",
            shop_rows(60_000)
        ),
    );
    let standby = primary.standby();
    let replica =
        Postgres::from_url(&with(&standby.0.url(), &format!("dbname={0}&user={0}", original.name)))
            .unwrap();

    let target = Db::new("");
    copy_all(&replica, &target.admin()).await.unwrap();
    assert_eq!(target.sql("SELECT count(*) FROM sales"), "60000");
    assert!(matches!(copy_all(&replica, &original.admin()).await, Err(Error::SameLineage)));
    let by_socket = format!(
        "host={} port={} user=postgres dbname={}",
        primary.0.path("").display(),
        primary.0.port,
        original.name
    );
    assert!(matches!(
        copy_all(&Postgres::from_url(&by_socket).unwrap(), &original.admin()).await,
        Err(Error::SameDatabase)
    ));
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs and pgbouncer"]
async fn a_pooler_in_transaction_mode_is_left_as_it_was() {
    let cluster = Cluster::new(|_| {});
    let source = Db::on(
        &cluster.0.url(),
        "",
        &format!(
            "{SHOPS} {} CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1'",
            shop_rows(120_000)
        ),
    );
    for connections in [1, 8] {
        let (target, pooler) =
            (Db::on(&cluster.0.url(), "", ""), Pooler::new(&cluster, connections));
        let urls =
            [&source, &target].map(|db| with(&pooler.site.url(), &format!("dbname={}", db.name)));
        let [from, to] = urls.each_ref().map(|url| Postgres::from_url(url).unwrap());
        copy(&from, &to, &Spec::new().filter("shops", "id = one()")).await.unwrap();
        assert_eq!(target.sql("SELECT count(*) FROM sales"), "60000");
        let traces = "SELECT count(*) FROM pg_prepared_statements UNION ALL SELECT count(*) FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')";
        for url in &urls {
            assert_eq!(psql(url, traces), "0\n0");
        }
    }
}

/// Passes one connection on, with late answers. True if it was a request to cancel a query.
async fn relay_slowly(client: TcpStream, port: u16) -> io::Result<bool> {
    let (mut asked, mut answering) = client.into_split();
    let (mut answers, mut asking) = TcpStream::connect(("127.0.0.1", port)).await?.into_split();
    let opening = asked.read_u64().await?;
    asking.write_u64(opening).await?;
    tokio::spawn(async move { io::copy(&mut asked, &mut asking).await });
    let mut buffer = vec![0; 1 << 20];
    while let Ok(length @ 1..) = answers.read(&mut buffer).await {
        tokio::time::sleep(Duration::from_millis(80)).await;
        let _ = answering.write_all(&buffer[..length]).await;
    }
    Ok(opening as u32 == 80_877_102)
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_run_that_ends_well_cancels_nothing_on_a_slow_link() {
    let cluster = Cluster::new(|_| {});
    let [source, target] =
        [&shop_rows(4), ""].map(|rows| Db::on(&cluster.0.url(), "", &format!("{SHOPS} {rows}")));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let slow = format!("postgres://postgres@{}/?sslmode=disable", listener.local_addr().unwrap());
    let [from, to] = [&source, &target]
        .map(|db| Postgres::from_url(&with(&slow, &format!("dbname={}", db.name))).unwrap());
    let mut relays = JoinSet::new();
    let serve = async {
        while let Ok((client, _)) = listener.accept().await {
            relays.spawn(relay_slowly(client, cluster.0.port));
        }
    };
    let run = async {
        copy_all(&from, &to).await.unwrap();
        tokio::time::sleep(Duration::from_millis(300)).await;
    };
    tokio::select! {
        () = serve => panic!("the relay stopped"),
        () = run => {}
    }
    let cancels: Vec<_> = relays.join_all().await.into_iter().flatten().collect();
    assert!(cancels.len() >= 2 && !cancels.contains(&true), "{cancels:?}");
}
