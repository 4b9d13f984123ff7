//! `migration-tool SCHEMA.json SPEC.toml SOURCE.db TARGET.db`: copies a subset into existing
//! tables, with every foreign key on. subset-core writes the queries, and rusqlite runs them.

mod choose;
mod load;

use std::{env, fs};

use rusqlite::{Connection, OpenFlags};
use subset_core::{Dialect, Plan, Schema, Spec};

const SQL: Dialect = Dialect::Sqlite;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let [schema, spec, source, target] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: migration-tool SCHEMA.json SPEC.toml SOURCE.db TARGET.db".into());
    };
    let schema = Schema::from_json(&fs::read_to_string(schema)?, schema)?;
    let plan = Plan::new(&schema, &Spec::from_toml(&fs::read_to_string(spec)?, spec)?)?;
    // Both are up to whoever runs a plan, so to go on would be to ignore them.
    if !plan.masked_columns(plan.masks()).is_empty() || plan.spec().max_rows.is_some() {
        return Err("this tool supports neither masks nor max_rows".into());
    }

    let mut source = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut target = Connection::open_with_flags(target, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    target.pragma_update(None, "foreign_keys", true)?;
    // The keys and the rows must come from one snapshot.
    let (source, target) = (source.transaction()?, target.transaction()?);
    let selection = choose::choose(&plan, &source)?;
    let rows = load::Loader { plan: &plan, selection, source: &source, target: &target }.load()?;
    target.commit()?;
    println!("copied {rows} rows");
    Ok(())
}
