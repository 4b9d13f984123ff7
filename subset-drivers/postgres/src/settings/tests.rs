//! Connection strings as people write them.

use super::*;

fn settings(text: &str, variables: &[(&str, &str)]) -> Result<Settings> {
    let lookup = |name: &str| {
        variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
    };
    Settings::new(text, &lookup)
}

fn password(settings: &Settings) -> Option<String> {
    let config = settings.config(&settings.servers[0]);
    config.get_password().map(|bytes| String::from_utf8_lossy(bytes).into())
}

#[test]
fn every_form_names_its_server() {
    for (text, described) in [
        ("postgresql://ann:p%40ss@db:6432/shop?sslmode=verify-full", "ann@db:6432/shop"),
        (" postgres://ann:p@ss@db/my%20shop\r\n", "ann@db:5432/my shop"),
        ("postgresql+psycopg2://ann:p@ss@[::1]:1,b/shop?schema=public", "ann@[::1]:1,b:5432/shop"),
        ("postgres://ann:p@ss@%2Frun%2Fpg", "ann@%2Frun%2Fpg:5432/ann"),
        (
            "postgres:///shop?host=/run/pg&user=ann@corp&password=p@ss",
            "ann@corp@%2Frun%2Fpg:5432/shop",
        ),
        (r"host = db dbname='ann\'s shop' user=ann password=p@ss", "ann@db:5432/ann's shop"),
    ] {
        let settings = settings(text, &[]).unwrap();
        assert_eq!(settings.describe(), format!("postgres://{described}"));
        assert_eq!(password(&settings).as_deref(), Some("p@ss"), "{text}");
    }
}

#[test]
fn the_string_outranks_its_service_and_that_the_environment() {
    let home = tempfile::tempdir().unwrap();
    let services = "[other]\nport=1\n# note\n[live]\r\nhost = db\nport=2\n[last]\nuser=no";
    std::fs::write(home.path().join(".pg_service.conf"), services).unwrap();
    let variables = [
        ("HOME", home.path().to_str().unwrap()),
        ("PGHOST", "no"),
        ("PGUSER", "ann"),
        ("PGPASSWORD", "x"),
    ];
    let settings = settings("service=live port=3", &variables).unwrap();
    assert_eq!(settings.describe(), "postgres://ann@db:3/ann");
    assert_eq!(password(&settings).as_deref(), Some("x"));
}

#[cfg(unix)]
#[test]
fn a_private_password_file_gives_its_first_match() {
    use std::os::unix::fs::PermissionsExt;
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(".pgpass");
    std::fs::write(
        &file,
        "\u{feff}db:5432:shop:bob:no\r\n\r\nshort\n*:*:shop:ann:a\\:b\\\\\r\n*:*:*:*:late",
    )
    .unwrap();
    let settings =
        settings("postgres://ann@db/shop", &[("HOME", home.path().to_str().unwrap())]).unwrap();
    for (mode, expected) in [(0o600, Some(r"a:b\")), (0o644, None)] {
        std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
        assert_eq!(password(&settings).as_deref(), expected);
    }
}

#[test]
fn errors_name_the_fault_and_never_the_password() {
    for (text, fault) in [
        ("postgres://ann:hunter/2@db/shop", "percent-encode"),
        ("postgres://ann:hunter?2@db/shop", "percent-encode"),
        ("postgres://ann:1?hunter=2@db/shop", "not supported"),
        ("postgres://ann:hunter@db:99999/shop", "port"),
        ("postgres://ann:hunter@db/shop?sslmode=strict", "verify-full"),
        ("postgres://ann:hunter@db/shop?sslmode=verify-ca", "sslrootcert"),
        ("postgres://ann:hunter@db/shop?sslmod=require", "sslmod "),
        ("postgres://ann:hunter@db/shop?channel_binding=maybe", "channel_binding"),
        ("password='hunter", "closing quote"),
        ("password=my hunter host=db", "not supported"),
        ("ann:hunter@db", "postgres://"),
    ] {
        let message = settings(text, &[]).err().unwrap().to_string();
        assert!(message.contains(fault) && !message.contains("hunter"), "{text}: {message}");
    }
}

#[test]
fn no_mix_of_delimiters_panics() {
    let pieces = ["", "é", "@", ":", "/", "?", "=", "&", ",", "[", "]", "%", "'", "\\", " "];
    for number in 0..pieces.len().pow(4) {
        let digits = (0..4).map(|place| number / pieces.len().pow(place) % pieces.len());
        let text: String = digits.map(|digit| pieces[digit]).collect();
        for start in ["postgres://", "host="] {
            let outcome = parse::parse(&format!("{start}{text}"))
                .and_then(|found| servers(&found).map(|servers| servers.len()));
            assert!(matches!(outcome, Ok(1..) | Err(Error::Url { .. })), "{text}");
        }
    }
}
