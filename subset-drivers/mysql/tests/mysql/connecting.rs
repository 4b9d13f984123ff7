//! TLS and refused connections. The server's certificate names `localhost` and not 127.0.0.1.

use futures::TryStreamExt;
use subset_core::{Column, Kind, Query};
use subset_executor::{Database, Result};
use subset_mysql::MySql;

use crate::support::Pair;

pub async fn tls_is_as_strict_as_the_url_asks(pair: &Pair) {
    let authority = std::env::var("SUBSET_TEST_TLS_CA").expect("SUBSET_TEST_TLS_CA is set");
    let trusting = |mode| format!("ssl-mode={mode}&ssl-ca={authority}");
    let table = if pair.is_mariadb { "information_schema" } else { "performance_schema" };
    let is_encrypted = async |host: &str, parameters: &str| -> Result<bool> {
        let mut url = pair.source.url.clone();
        url.set_host(Some(host)).unwrap();
        url.set_query(Some(parameters));
        let session = MySql::from_url(url.as_str())?.source().await?;
        let sql = format!(
            "SELECT VARIABLE_VALUE FROM {table}.session_status WHERE VARIABLE_NAME = 'Ssl_cipher'"
        );
        let cipher =
            session.query(Query::new(sql, [Column::new("cipher", Kind::TEXT)])).try_next().await?;
        Ok(cipher.unwrap().get(0, 0) != "".into())
    };
    for (host, parameters, expected) in [
        ("127.0.0.1", String::new(), Ok(true)),
        ("127.0.0.1", "ssl-mode=DISABLED".to_owned(), Ok(false)),
        ("127.0.0.1", "ssl-mode=REQUIRED".to_owned(), Ok(true)),
        ("127.0.0.1", trusting("VERIFY_CA"), Ok(true)),
        ("localhost", trusting("VERIFY_IDENTITY"), Ok(true)),
        ("127.0.0.1", trusting("VERIFY_IDENTITY"), Err("not valid for name")),
        ("localhost", "ssl-mode=VERIFY_CA".to_owned(), Err("UnknownIssuer")),
        ("localhost", "ssl-ca=absent.pem".to_owned(), Err("cannot read absent.pem")),
    ] {
        match (is_encrypted(host, &parameters).await, expected) {
            (Ok(encrypted), Ok(expected)) if encrypted == expected => {}
            (Err(error), Err(expected)) if error.to_string().contains(expected) => {}
            (outcome, _) => panic!("{host}?{parameters}: {outcome:?}"),
        }
    }
}

pub async fn a_refused_connection_names_the_cause_and_no_password(pair: &Pair) {
    let mut url = pair.source.url.clone();
    url.set_password(Some("hunter2")).unwrap();
    let wrong_password = MySql::from_url(url.as_str()).unwrap();
    let wrong_name = pair.source.database.with_database("subset_absent");
    for (database, remedy) in [(wrong_password, "check the user"), (wrong_name, "CREATE DATABASE")]
    {
        let shown = format!("{database:?} {:?}", database.source().await.err().unwrap());
        assert!(shown.contains(remedy) && !shown.contains("hunter2"), "{shown}");
    }
}
