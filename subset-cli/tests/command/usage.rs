//! Wrong calls, help, and the plumbing around every command.

use crate::{COPY, Folder, Outcome, SHOP};

#[test]
fn a_wrong_call_or_spec_is_status_2_and_writes_nothing() {
    let folder = Folder::with_source(SHOP);
    folder.write("typo.toml", "[tables.orders]\nwere = 'id = 1'");
    folder.write("utf16.toml", b"\xff\xfem\0");
    folder.write("empty.toml", "\n");
    for (argument, message) in [
        ("--where=id = 1", "a table, a colon and a predicate"),
        ("--where=custmers: id = 1", "did you mean customers?"),
        ("--where=orders: id = 1; DROP TABLE orders", "`where` of orders"),
        ("--where=orders: nope = 1", "nope"),
        ("--spec=typo.toml", "typo.toml:2:1"),
        ("--spec=utf16.toml", "save it as UTF-8"),
        ("--spec=empty.toml", "is empty"),
        ("--spec=missing.toml", "missing.toml"),
        ("--mode=relatd", "related"),
    ] {
        assert_eq!(folder.run(COPY, &[argument]).fails(2, message).out, "");
    }
    folder.run("schema source.db", &[]).fails(2, "sqlite:PATH");
    assert!(!folder.has("target.db"));
}

#[test]
fn a_database_that_cannot_be_opened_is_status_1() {
    let folder = Folder::with_source(SHOP);
    folder.run("schema sqlite:missing.db", &[]).fails(1, "missing.db");
    assert!(!folder.has("missing.db"));
}

#[test]
fn no_error_repeats_a_password() {
    let folder = Folder::with_source(SHOP);
    for call in [
        "postgres://jane:hunter2@localhost/shop",
        "copy postgres://jane:hunter2@localhost/shop",
        "copy --form=postgres://jane:hunter2@localhost/shop",
        "copy --dry-run=postgres://jane:hunter2@localhost/shop",
        "copy --mode mysql://jane:hunter2@localhost/shop",
        "copy --max-rows jane:hunter2@localhost",
        "schema sqlite:source.db postgres://localhost/shop?password=hunter2",
        "schema host=localhost password=hunter2",
        "schema Server=localhost;Pwd=my hunter2",
        "schema postgres://jane:my hunter2@localhost/shop",
        "schema oracle://jane:hunter2@localhost/shop",
        "schema postgres://jane:hunter2@localhost:port/shop",
        "schema mysql://jane:hunter2@localhost:port/shop",
        "schema sqlserver://jane:hunter2@localhost:port/shop",
        "verify sqlite:source.db --spec postgres://jane:hunter2@localhost/shop",
    ] {
        let outcome = folder.run(call, &[]).fails(2, "error:");
        assert!(!outcome.error.contains("hunter2"), "{call}: {outcome:#?}");
    }
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let folder = Folder::with_source(&format!("{SHOP} DELETE FROM customers WHERE id = 2"));
    for (call, status) in [
        ("schema sqlite:source.db", 0),
        ("completions bash", 0),
        ("--help", 0),
        ("verify sqlite:source.db", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(call, &[]);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(Outcome::from(command.output().unwrap()).status, status, "{call}");
    }
}

#[test]
fn help_has_examples() {
    let folder = Folder::with_source("");
    for command in
        ["", "copy", "plan", "replicate", "verify", "schema", "completions", "spec-schema"]
    {
        let help = folder.run(command, &["--help"]).succeeds();
        assert!(
            help.split_once("Examples:").unwrap().1.contains(&format!("subset {command}")),
            "{help}"
        );
    }
}

#[test]
fn shells_and_editors_get_their_files() {
    let folder = Folder::with_source("");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(folder.run("completions", &[shell]).succeeds().contains("allow-clone"));
    }
    let schema: serde_json::Value =
        serde_json::from_str(&folder.run("spec-schema", &[]).succeeds()).unwrap();
    assert_eq!(schema["additionalProperties"], false);
    assert!(schema["$defs"]["TableSpec"]["properties"]["where"].is_object());
}
