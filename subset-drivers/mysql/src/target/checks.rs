//! What is checked before any write: storage engines, triggers and rights.

use std::collections::HashMap;

use subset_core::{TableName, Triggers};
use subset_executor::{
    Error, Failure, Result,
    driver::{Load, TableState},
};

use crate::{SQL, catalog, wire::Wire};

pub(super) async fn before_writing(wire: &Wire, load: &Load) -> Result<()> {
    let states = load.states();
    if states.values().any(|state| *state != TableState::Missing) {
        engines(wire, &states).await?;
        if load.triggers == Triggers::HoldOff {
            triggers(wire, &states).await?;
        }
    }
    if states.values().any(|state| *state == TableState::Missing) {
        right_to_finish(wire).await?;
    }
    Ok(())
}

async fn engines(wire: &Wire, states: &HashMap<&TableName, TableState>) -> Result<()> {
    let sql = format!(
        "SELECT TABLE_NAME, ENGINE FROM information_schema.TABLES
         WHERE TABLE_SCHEMA = DATABASE() AND {} ORDER BY 1",
        catalog::NO_TRANSACTIONS
    );
    let rows = wire.fetch("checking the storage engines", sql).await?;
    let found = rows.iter().filter(|row| states.contains_key(&TableName::bare(row.text(0))));
    let found: Vec<_> = found.map(|row| format!("{} ({})", row.text(0), row.text(1))).collect();
    if found.is_empty() {
        return Ok(());
    }
    Err(Error::unsupported(
        format!("a failed load could not be rolled back in {}", found.join(", ")),
        "convert each with ALTER TABLE ... ENGINE=InnoDB, or drop it so that the run creates it",
    ))
}

/// No session can hold a trigger off, and dropping one would commit.
async fn triggers(wire: &Wire, states: &HashMap<&TableName, TableState>) -> Result<()> {
    let sql = "SELECT TRIGGER_NAME, EVENT_OBJECT_TABLE, EVENT_MANIPULATION
               FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() ORDER BY 2, 1";
    let rows = wire.fetch("looking for triggers", sql).await?;
    let triggers: Vec<_> = rows
        .iter()
        .filter(|row| {
            matches!(
                (states.get(&TableName::bare(row.text(1))), &*row.text(2)),
                (Some(_), "INSERT")
                    | (Some(TableState::Replaced), "DELETE")
                    | (Some(TableState::Kept), _)
            )
        })
        .map(|row| format!("{} on {}", row.text(0), row.text(1)))
        .collect();
    if triggers.is_empty() { Ok(()) } else { Err(Error::Triggers { triggers }) }
}

/// A created table has to be altered at the end, or else dropped. The server checks the right
/// before it looks for the table, so a random name serves as a probe.
async fn right_to_finish(wire: &Wire) -> Result<()> {
    let absent = SQL.quote(&format!("subset_{:016x}", random()));
    for probe in [format!("ALTER TABLE {absent} COMMENT=''"), format!("DROP TABLE {absent}")] {
        match wire.execute("checking rights", probe).await {
            Err(Error::Database { failure: Failure::Permission, message, .. }) => {
                return Err(Error::database(
                    "creating the missing tables",
                    Failure::Permission,
                    match message.contains("denied") {
                        true => "it takes the CREATE, ALTER and DROP rights on the database; grant them, or create the tables first".to_owned(),
                        false => message,
                    },
                ));
            }
            Ok(_) | Err(Error::Database { .. }) => {}
            Err(other) => return Err(other),
        }
    }
    Ok(())
}

fn random() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(())
}
