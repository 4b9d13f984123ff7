//! Picks, from all that `pg_dump` wrote, the statements for a set of tables.

use std::collections::{HashMap, HashSet};

use subset_core::{Definition, Dialect, Phase, Statement, TableName};
use subset_executor::Result;

use super::contents::Entry;
use crate::{
    catalog::FED_COLUMNS,
    connection::{Connection, Record},
    sql,
};

const PG_CLASS: u32 = 1259;

/// Entries that are no part of a schema.
const NOT_SCHEMA: [&str; 9] = [
    "ACL",
    "DATABASE",
    "DATABASE PROPERTIES",
    "DEFAULT ACL",
    "ENCODING",
    "SEARCHPATH",
    "STDSTRINGS",
    "BLOB",
    "BLOB METADATA",
];

/// Objects that reach other servers and may hold their credentials, or that act on the whole database.
const NEVER_COPIED: [&str; 5] =
    ["EVENT TRIGGER", "FOREIGN DATA WRAPPER", "FOREIGN TABLE", "SERVER", "USER MAPPING"];

/// The parts of a table that it cannot do without.
const STRUCTURE: [&str; 6] =
    ["TABLE", "DEFAULT", "SEQUENCE", "CHECK CONSTRAINT", "CONSTRAINT", "INDEX"];

/// For each part of a relation, the relation. For a partition or its part, the root.
const OWNERS: &str = "
    SELECT catalogue, object, coalesce(pg_partition_root(relation), relation)::oid FROM (
        SELECT tableoid, oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
        UNION ALL SELECT 1259, indexrelid, indrelid FROM pg_index
        UNION ALL SELECT tableoid, oid, conrelid FROM pg_constraint
        UNION ALL SELECT tableoid, oid, tgrelid FROM pg_trigger WHERE NOT tgisinternal
        UNION ALL SELECT tableoid, oid, ev_class FROM pg_rewrite
        UNION ALL SELECT tableoid, oid, adrelid FROM pg_attrdef
        UNION ALL SELECT tableoid, oid, polrelid FROM pg_policy
        UNION ALL SELECT tableoid, oid, stxrelid FROM pg_statistic_ext
        UNION ALL SELECT classid, objid, refobjid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
                  WHERE classid = 1259 AND refclassid = 1259 AND deptype IN ('a', 'i')
    ) AS parts (catalogue, object, relation) WHERE relation >= 16384";

const POPULATED: &str = "SELECT oid FROM pg_class WHERE relkind = 'm' AND relispopulated";

/// What the archive does not say.
pub struct Facts {
    owners: HashMap<(u32, u32), u32>,
    populated: HashSet<u32>,
    /// The position of each sequence that feeds no number column, which the rows cannot tell.
    free_sequences: HashMap<u32, i64>,
}

impl Facts {
    pub async fn read(connection: &Connection) -> Result<Self> {
        let free_sequences = format!(
            "SELECT seqrelid, CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE')
                                   THEN pg_sequence_last_value(seqrelid) END
             FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
             WHERE relpersistence = 'p' AND seqrelid NOT IN (SELECT sequence FROM {FED_COLUMNS})"
        );
        let request = sql::batch([OWNERS, POPULATED, &free_sequences]);
        let [owners, populated, sequences] =
            connection.select("reading the catalogue", request).await?;
        let position = |row: &Record| Some((row.number(0), row.get(1)?.parse().ok()?));
        Ok(Self {
            owners: owners
                .iter()
                .map(|row| ((row.number(0), row.number(1)), row.number(2)))
                .collect(),
            populated: populated.iter().map(|row| row.number(0)).collect(),
            free_sequences: sequences.iter().filter_map(position).collect(),
        })
    }
}

/// The entries, with their links as positions.
struct Graph<'a> {
    entries: &'a [Entry],
    needs: Vec<Vec<usize>>,
    /// The entry of the object that each entry makes or alters.
    subjects: Vec<usize>,
    /// The table that each entry is or belongs to.
    tables: Vec<Option<TableName>>,
}

impl<'a> Graph<'a> {
    fn new(entries: &'a [Entry], facts: &Facts) -> Self {
        let by_id: HashMap<_, _> =
            entries.iter().enumerate().map(|(at, entry)| (entry.id, at)).collect();
        let by_address: HashMap<_, _> =
            entries.iter().enumerate().map(|(at, entry)| (entry.address, at)).collect();
        let mut graph =
            Self { entries, needs: Vec::new(), subjects: Vec::new(), tables: Vec::new() };
        for (at, entry) in entries.iter().enumerate() {
            let mut needs: Vec<_> =
                entry.needs.iter().filter_map(|id| by_id.get(id).copied()).collect();
            let owner =
                facts.owners.get(&entry.address).and_then(|oid| by_address.get(&(PG_CLASS, *oid)));
            let earlier = |kinds: &[&str]| {
                let fits = |need: &usize| {
                    *need < at && kinds.iter().any(|kind| entries[*need].object.ends_with(kind))
                };
                needs.iter().copied().find(fits)
            };
            let altered = match &*entry.object {
                "COMMENT" => earlier(&[""]),
                "SEQUENCE OWNED BY" => earlier(&["SEQUENCE"]),
                "TABLE ATTACH" | "ROW SECURITY" => earlier(&["TABLE"]),
                "INDEX ATTACH" => earlier(&["INDEX", "CONSTRAINT"]),
                "CHECK CONSTRAINT" if owner.is_none() => earlier(&["DOMAIN"]),
                _ => None,
            };
            let (subject, table) = match (altered, owner.map(|&owner| (owner, &entries[owner]))) {
                (Some(altered), _) => (graph.subjects[altered], graph.tables[altered].clone()),
                (None, Some((_, owner))) if owner.object == "TABLE" => {
                    (at, Some(TableName::qualified(&owner.schema, &owner.name)))
                }
                (None, Some((view, _))) => (view, None),
                (None, None) => (at, None),
            };
            // A sequence stands without the table that owns it, and may serve others.
            if entry.sql.starts_with("CREATE") && entry.object == "SEQUENCE" {
                needs.retain(|need| entries[*need].object != "TABLE");
            }
            graph.needs.push(needs);
            graph.subjects.push(subject);
            graph.tables.push(table);
        }
        graph
    }

    /// Marks `roots` and all that they need.
    fn closure(&self, roots: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut marked = vec![false; self.entries.len()];
        let mut waiting: Vec<_> = (0..marked.len()).filter(|at| roots(*at)).collect();
        while let Some(at) = waiting.pop() {
            if !std::mem::replace(&mut marked[at], true) {
                waiting.extend(&self.needs[at]);
            }
        }
        marked
    }

    /// Drops whatever needs a dropped entry, unless it is `essential`.
    fn spread(&self, dropped: &mut [bool], essential: &[bool]) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for at in 0..dropped.len() {
                let subject = self.subjects[at];
                if !dropped[at]
                    && !essential[at]
                    && self.needs[at].iter().chain([&subject]).any(|need| dropped[*need])
                {
                    (dropped[at], changed) = (true, true);
                    // A view in a loop of dependencies is first a stub, and gets its query from a rule.
                    dropped[subject] |= self.entries[at].sql.starts_with("CREATE OR REPLACE VIEW");
                }
            }
        }
    }
}

fn links_elsewhere(entry: &Entry) -> bool {
    match &*entry.object {
        "EXTENSION" => entry.name == "dblink" || entry.name.ends_with("_fdw"),
        // The body of a routine is text, in which the server records no dependency.
        "FUNCTION" | "PROCEDURE" => {
            let body = entry.sql.to_ascii_lowercase();
            ["dblink(", "dblink (", "dblink_"].iter().any(|call| body.contains(call))
        }
        object => NEVER_COPIED.contains(&object),
    }
}

fn is_noise(entry: &Entry) -> bool {
    let is_public = entry.object == "SCHEMA" && entry.name == "public";
    // These comments come with their objects, which a target may have already.
    let is_stock_comment = entry.object == "COMMENT"
        && (["EXTENSION ", "DATABASE ", "LARGE OBJECT "]
            .iter()
            .any(|start| entry.name.starts_with(start))
            || entry.name == "SCHEMA public");
    is_public || is_stock_comment || entry.sql.is_empty() || NOT_SCHEMA.contains(&&*entry.object)
}

fn full_name(entry: &Entry) -> String {
    if entry.schema.is_empty() {
        entry.name.clone()
    } else {
        format!("{}.{}", entry.schema, entry.name)
    }
}

pub fn choose(entries: &[Entry], facts: &Facts, tables: &[TableName]) -> Definition {
    let graph = Graph::new(entries, facts);
    let wanted: HashSet<_> = tables.iter().collect();
    let is_wanted =
        |at: usize| graph.tables[at].as_ref().is_some_and(|table| wanted.contains(table));
    let is_unwanted = |at: usize| graph.tables[at].is_some() && !is_wanted(at);

    // A wanted table may need an unwanted one, to inherit from. That one is made, and stays empty.
    let essential = graph.closure(|at| is_wanted(at) && STRUCTURE.contains(&&*entries[at].object));
    let mut dropped: Vec<_> = (0..entries.len())
        .map(|at| links_elsewhere(&entries[at]) || is_unwanted(at) && !essential[at])
        .collect();
    graph.spread(&mut dropped, &essential);

    // Of a schema whose tables are all unwanted, only what the rest needs is made.
    let schema_of = |table: &'_ TableName| table.schema.clone().unwrap_or_default();
    let mut shunned: HashSet<_> = graph.tables.iter().flatten().map(schema_of).collect();
    for table in tables {
        shunned.remove(&schema_of(table));
    }
    let is_shunned = |at: usize| {
        let subject = &entries[graph.subjects[at]];
        shunned.contains(if subject.object == "SCHEMA" { &subject.name } else { &subject.schema })
    };
    let kept = graph.closure(|at| !dropped[at] && !is_shunned(at));

    let mut definition = Definition::new(Dialect::Postgres);
    let mut last = Vec::new();
    for (at, entry) in entries.iter().enumerate().filter(|(_, entry)| !is_noise(entry)) {
        let subject = &entries[graph.subjects[at]];
        if dropped[at] || !kept[graph.subjects[at]] {
            if subject.id == entry.id && !is_unwanted(at) && !is_shunned(at) {
                let reason = match links_elsewhere(entry) {
                    true => "it reaches beyond the copied tables",
                    false => "it needs something that is not copied",
                };
                definition.left_out.push(format!(
                    "{} {}: {reason}",
                    entry.object.to_lowercase(),
                    full_name(entry)
                ));
            }
            continue;
        }
        let statement = |phase, sql: &str| {
            let mut statement = Statement::new(phase, &subject.object, full_name(subject), sql);
            statement.table = graph.tables[at].clone().filter(|_| is_wanted(at));
            statement
        };
        let phase = match &*entry.object {
            "INDEX" | "INDEX ATTACH" | "CONSTRAINT" if is_wanted(at) => Phase::Indexes,
            "FK CONSTRAINT" => Phase::References,
            "COMMENT" => Phase::AfterRows,
            _ if entry.after_rows => Phase::AfterRows,
            _ => Phase::BeforeRows,
        };
        let quoted = sql::table(&TableName::qualified(&entry.schema, &entry.name));
        match (&*entry.object, facts.free_sequences.get(&entry.address.1)) {
            // Once in force, it could hide rows from the refreshes.
            ("ROW SECURITY", _) => {
                last.push((1, statement(Phase::AfterRows, &entry.sql)));
                continue;
            }
            ("MATERIALIZED VIEW", _) if facts.populated.contains(&entry.address.1) => {
                last.push((
                    0,
                    statement(Phase::AfterRows, &format!("REFRESH MATERIALIZED VIEW {quoted}")),
                ));
            }
            ("SEQUENCE", Some(position)) => {
                let sql = format!("SELECT pg_catalog.setval({}, {position})", sql::text(&quoted));
                last.push((0, statement(Phase::AfterRows, &sql)));
            }
            _ => {}
        }
        definition.statements.push(statement(phase, &entry.sql));
    }
    last.sort_by_key(|(rank, _)| *rank);
    definition.statements.extend(last.into_iter().map(|(_, statement)| statement));
    definition.statements.sort_by_key(|statement| statement.phase);
    definition
}
