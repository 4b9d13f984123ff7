//! Drops the foreign keys and indexes of empty tables for the length of a load.
//!
//! Only what its definition restores in full is dropped. So an index stays if it has a comment, a
//! tablespace, a role in clustering or replication, or anything that depends on it; and so does
//! all of a partitioned table.

use std::collections::HashSet;

use subset_core::{Reference, Table, TableName};
use subset_executor::Result;

use crate::{
    catalog::with_full_names,
    connection::{Connection, Record},
    sql,
};

const ACTION: &str = "dropping indexes and foreign keys to rebuild them";

pub struct Dropped {
    references: HashSet<(TableName, String)>,
    pub restore: Vec<String>,
}

impl Dropped {
    pub fn includes(&self, reference: &Reference) -> bool {
        self.references
            .contains(&(reference.child.clone(), reference.name.clone().unwrap_or_default()))
    }
}

pub async fn drop_for_load(connection: &Connection, tables: &[&Table]) -> Result<Dropped> {
    let listed = sql::listed(tables.iter().map(|table| &table.name));
    let plain = format!("{listed} JOIN pg_class t ON t.oid = relation AND t.relkind = 'r'");
    let constraint =
        "format('ALTER TABLE ONLY %s DROP CONSTRAINT %I', conrelid::regclass, conname)";
    let restored = "format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(c.oid))";
    let references = format!(
        "SELECT {constraint}, {restored}, position, conname FROM {plain} JOIN pg_constraint c ON conrelid = relation
         WHERE contype = 'f' AND conparentid = 0 AND convalidated AND obj_description(c.oid, 'pg_constraint') IS NULL
           AND c.oid NOT IN (SELECT tgconstraint FROM pg_trigger WHERE tgenabled <> 'O')
         ORDER BY c.oid"
    );
    let indexes = format!(
        "SELECT CASE WHEN c.oid IS NULL THEN format('DROP INDEX %s', indexrelid::regclass) ELSE {constraint} END,
                CASE WHEN c.oid IS NULL THEN pg_get_indexdef(indexrelid) ELSE {restored} END
         FROM {plain} JOIN pg_index ON indrelid = relation JOIN pg_class i ON i.oid = indexrelid
         LEFT JOIN pg_constraint c ON conindid = indexrelid AND contype IN ('p', 'u', 'x')
         WHERE indisvalid AND NOT indisclustered AND NOT indisreplident AND i.reltablespace = 0
           AND (c.oid IS NULL OR i.reloptions IS NULL)
           AND NOT EXISTS (SELECT FROM pg_description WHERE objoid IN (indexrelid, c.oid))
           AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0)
           AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = i.tableoid AND refobjid = indexrelid)
           AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = c.tableoid AND refobjid = c.oid AND deptype <> 'i')
         ORDER BY indexrelid"
    );
    // An index can go only once the foreign keys that rest on it have.
    let references = drop_listed(connection, &references).await?;
    let indexes = drop_listed(connection, &indexes).await?;
    let name = |row: &Record| {
        Some((
            tables.get(row.number::<usize>(2).wrapping_sub(1))?.name.clone(),
            row.text(3).to_owned(),
        ))
    };
    Ok(Dropped {
        references: references.iter().filter_map(name).collect(),
        restore: indexes.iter().chain(&references).map(|row| row.text(1).to_owned()).collect(),
    })
}

async fn drop_listed(connection: &Connection, query: &str) -> Result<Vec<Record>> {
    let [rows] = connection.select(ACTION, with_full_names(query)).await?;
    connection.run(ACTION, sql::batch(rows.iter().map(|row| row.text(0)))).await?;
    Ok(rows)
}
