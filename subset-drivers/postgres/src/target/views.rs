//! The target's own materialised views, which a load leaves behind their tables.
//!
//! They are not the run's to refresh: that takes their owner's rights, and locks out their readers.

use subset_core::TableName;
use subset_executor::Result;

use crate::{connection::Connection, sql};

/// A line of the report for each view that reads one of these tables, also through other views.
pub async fn stale(connection: &Connection, changed: Vec<&TableName>) -> Result<Vec<String>> {
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let request = format!(
        "WITH RECURSIVE readers (relation) AS (
             SELECT relation FROM {}
             UNION
             SELECT ev_class FROM readers
             JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relation
             JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid)
         SELECT oid::regclass::text FROM pg_class
         WHERE relkind = 'm' AND oid IN (TABLE readers) ORDER BY 1",
        sql::listed(changed)
    );
    let [views] = connection.select("looking for materialised views", request).await?;
    let line = |name| format!("the rows of materialised view {name}: it existed, so refresh it");
    Ok(views.iter().map(|view| line(view.text(0))).collect())
}
