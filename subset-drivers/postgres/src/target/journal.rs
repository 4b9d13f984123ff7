//! A table in the target that lists what an unfinished run has created.
//!
//! Objects are entered in the transaction that creates them, and the run's last transaction drops
//! the journal. So whatever kills a run, the journal names exactly what it left.

use subset_core::TableName;
use subset_executor::{Error, Failure, Result};

use crate::{
    connection::{Access, Connection, Record},
    sql,
};

pub const JOURNAL: &str = "subset_unfinished_run";
const NOTE: &str =
    "Lists what an unfinished run of subset created. The next run removes those objects.";
const ACTION: &str = "removing what an unfinished run created";

/// Objects to drop in one transaction. Each takes several of the server's limited locks.
const DROPS_AT_ONCE: usize = 100;

const ALL_OBJECTS: &str = "
    SELECT classid, objid FROM pg_depend WHERE objid >= 16384
    UNION SELECT tableoid, oid FROM pg_namespace UNION SELECT tableoid, oid FROM pg_extension
    UNION SELECT tableoid, oid FROM pg_cast WHERE oid >= 16384";

pub struct Journal {
    table: String,
}

/// A query for the journals in the database.
pub fn find() -> String {
    format!(
        "SELECT n.nspname, pg_get_userbyid(relowner), pg_get_userbyid(relowner) = current_user
         FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
         WHERE relname = '{JOURNAL}' AND relkind = 'r' AND obj_description(c.oid, 'pg_class') = '{NOTE}'"
    )
}

impl Journal {
    fn in_schema(schema: &str) -> Self {
        Self { table: sql::table(&TableName::qualified(schema, JOURNAL)) }
    }

    /// From a row of [`find`]. Another role's journal is not believed: it could list anything.
    pub fn left_behind(found: &Record) -> Result<Self> {
        let journal = Self::in_schema(found.text(0));
        if found.flag(2) {
            return Ok(journal);
        }
        let problem = format!(
            "it ran as the role {}; run again as that role, or drop its tables and {} yourself",
            found.text(1),
            journal.table
        );
        Err(Error::database(ACTION, Failure::Permission, problem))
    }

    /// Finds a place for a new journal, if the role has one.
    pub async fn place(connection: &Connection) -> Result<Option<Self>> {
        let request = format!(
            "SELECT nspname FROM pg_namespace n
             WHERE nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(oid, 'CREATE')
               AND has_schema_privilege(oid, 'USAGE')
               AND NOT EXISTS (SELECT FROM pg_class WHERE relname = '{JOURNAL}' AND relnamespace = n.oid)
             ORDER BY nspname = current_schema() DESC, oid LIMIT 1"
        );
        let [schemas] = connection.select("checking the target", request).await?;
        Ok(schemas.first().map(|row| Self::in_schema(row.text(0))))
    }

    pub fn create(&self) -> String {
        let table = &self.table;
        format!(
            "CREATE TABLE {table} (catalogue oid, object oid, created boolean, journal oid DEFAULT {}::regclass::oid);
             COMMENT ON TABLE {table} IS '{NOTE}'",
            // As text, so that the default is looked up when it is used.
            format_args!("{}::text", sql::text(table))
        )
    }

    /// Enters the objects that it does not list yet. Under `REPEATABLE READ`, those that appear
    /// between one such statement and the next are the transaction's own.
    pub fn enter(&self, created: bool) -> String {
        let table = &self.table;
        format!(
            "INSERT INTO {table} (catalogue, object, created) SELECT *, {created}
             FROM ({ALL_OBJECTS} EXCEPT SELECT catalogue, object FROM {table}) AS unlisted"
        )
    }

    pub fn discard(&self) -> String {
        format!("DROP TABLE {}", self.table)
    }

    /// Drops what the run created, and then the journal. On a connection with no open transaction
    /// it commits as it goes, and can be stopped and repeated.
    pub async fn undo(&self, connection: &Connection) -> Result<()> {
        let commits = !connection.in_transaction();
        let step = async |sql: String| {
            if commits {
                connection.begin(Access::Write).await?;
            }
            let rows = connection.select::<2>(ACTION, sql).await?;
            if commits {
                connection.commit(ACTION, "").await?;
            }
            Ok::<_, Error>(rows)
        };
        let [dependents, objects] = step(self.survey()).await?;
        if !dependents.is_empty() {
            let problem = format!(
                "{} has been made to depend on it; drop that, or keep the run's tables by dropping {}",
                sql::join(dependents.iter().map(|row| row.text(0)), ", "),
                self.table
            );
            return Err(Error::database(ACTION, Failure::Other, problem));
        }
        // With no outside dependent, CASCADE reaches only the run's own objects.
        for objects in objects.chunks(DROPS_AT_ONCE) {
            let drop =
                |row: &Record| format!("DROP {} IF EXISTS {} CASCADE", row.text(0), row.text(1));
            step(sql::batch(objects.iter().map(drop))).await?;
        }
        step(self.discard()).await.map(drop)
    }

    /// Queries for others' objects that depend on the run's, and for the run's own, newest first.
    /// Indexes and constraints, which the journal does not list, count as parts of their tables.
    /// In a copy restored from a dump the OIDs mean other things, so its entries do not count.
    fn survey(&self) -> String {
        let table = &self.table;
        let ours =
            format!("(SELECT catalogue, object FROM {table} WHERE created AND journal = tableoid)");
        format!(
            "LOCK {table};
             WITH RECURSIVE parts (catalogue, object) AS (
                 {ours} UNION
                 SELECT classid, objid FROM parts JOIN pg_depend ON (refclassid, refobjid) = (catalogue, object)
                 WHERE deptype <> 'n' AND (classid, objid) NOT IN
                     (SELECT tableoid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'f')))
             SELECT pg_describe_object(classid, objid, 0) FROM (
                 SELECT classid, objid FROM parts JOIN pg_depend ON (refclassid, refobjid) = (catalogue, object)
                 EXCEPT TABLE parts) AS others;
             SELECT type, identity FROM {ours} AS ours, pg_identify_object(catalogue, object, 0)
             WHERE (catalogue, object) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype IN ('e', 'i') AND objsubid = 0)
               AND identity IS NOT NULL
               AND type ~ '^(table|view|materialized view|sequence|type|function|procedure|aggregate|schema|extension|cast|collation|conversion|language|transform|access method|operator( class| family)?|text search .*)$'
             ORDER BY object DESC"
        )
    }
}
