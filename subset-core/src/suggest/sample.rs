//! Checks a guess against a bounded sample of the rows, and writes those that hold as a spec.

use serde::{Deserialize, Serialize};

use super::Candidate;
use crate::{Dialect, Kind, Query, ReferenceSpec, Result, Schema, Spec, Table};

/// The most rows of a table that one query reads.
const ROWS: u32 = 100_000;

/// The most distinct values that are looked up in a parent.
const VALUES: u32 = 1_000;

/// The share of them that the parent must have. A reference that nothing enforces gathers orphans.
const MATCHED_PERCENT: u64 = 90;

/// What a sample of a column showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// The distinct values that were looked up.
    pub values: u64,
    /// Those that the parent has.
    pub matched: u64,
}

/// A reference that the database does not declare, with the evidence for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The reference, ready for [`Spec::reference`].
    pub reference: ReferenceSpec,
    /// The evidence. With no values, it rests on the names alone.
    pub sample: Sample,
}

impl Candidate {
    /// The candidate as a suggestion, if the sample bears it out.
    pub fn confirm(&self, sample: Sample) -> Option<Suggestion> {
        let holds = match sample.values {
            0 => self.plainly_named,
            values => sample.matched * 100 >= values * MATCHED_PERCENT,
        };
        let guess = &self.reference;
        let mut reference = ReferenceSpec::new(guess.child.to_string(), &guess.columns)
            .parent(guess.parent.to_string())
            .parent_columns(&guess.parent_columns);
        reference.when.clone_from(&guess.when);
        holds.then_some(Suggestion { reference, sample })
    }
}

/// The suggestions as the text of a spec, each under a comment with its evidence.
///
/// # Errors
///
/// Those of [`Spec::to_toml`].
pub fn to_toml(suggestions: &[Suggestion]) -> Result<String> {
    if suggestions.is_empty() {
        return Ok("# No column looks like a reference that is not declared.\n".to_owned());
    }
    let mut text =
        "# Likely references that are not declared. Delete any that is wrong.\n".to_owned();
    for Suggestion { reference, sample: Sample { values, matched } } in suggestions {
        text += &match values {
            0 => "\n# By the names alone: the sample had no value to check.\n".to_owned(),
            _ => format!("\n# The parent has {matched} of {values} sampled values.\n"),
        };
        text += &Spec::new().reference(reference.clone()).to_toml()?;
    }
    Ok(text)
}

pub(super) fn query(schema: &Schema, dialect: Dialect, candidate: &Candidate) -> Option<Query> {
    let reference = &candidate.reference;
    let (child, parent) = (schema.get(&reference.child)?, schema.get(&reference.parent)?);
    let condition = candidate.type_column.as_deref().zip(reference.when.as_deref());
    let sampled = distinct_values(dialect, child, &reference.columns[0], condition);
    let value = match child.get(&reference.columns[0])?.kind {
        Kind::Text { .. } => text_as(dialect, &parent.get(&reference.parent_columns[0])?.kind),
        _ => "s.v",
    };
    let key = dialect.quote(&reference.parent_columns[0]);
    let parent = dialect.own_rows(parent);
    let sql = format!(
        "SELECT COUNT(*), COUNT(p.{key}) FROM ({sampled}) AS s LEFT JOIN {parent} AS p ON p.{key} = {value}"
    );
    Some(Query::integers(sql, 2))
}

/// The sampled text as a key of this kind, or NULL. A cast of the key instead would scan the parent.
fn text_as(dialect: Dialect, key: &Kind) -> &'static str {
    match (dialect, key) {
        (Dialect::Postgres, Kind::Integer { .. }) => {
            "CASE WHEN s.v COLLATE \"C\" ~ '^-?[0-9]{1,18}$' THEN CAST(s.v AS bigint) END"
        }
        (Dialect::Postgres, Kind::Uuid) => {
            "CASE WHEN s.v COLLATE \"C\" ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN CAST(s.v AS uuid) END"
        }
        (Dialect::MySql, Kind::Integer { .. }) => {
            "CASE WHEN s.v REGEXP '^-?[0-9]{1,18}$' THEN CAST(s.v AS SIGNED) END"
        }
        (Dialect::SqlServer, Kind::Integer { .. }) => "TRY_CAST(s.v AS bigint)",
        (Dialect::SqlServer, Kind::Uuid) => "TRY_CAST(s.v AS uniqueidentifier)",
        _ => "s.v",
    }
}

/// Selects, as `v`, some distinct values of `column` among the table's first rows. The condition is
/// a predicate, after the one other column that it reads.
pub(super) fn distinct_values(
    dialect: Dialect,
    table: &Table,
    column: &str,
    condition: Option<(&str, &str)>,
) -> String {
    let select = |verb: &str, most: u32, rest: String| match dialect {
        Dialect::SqlServer => format!("{verb} TOP ({most}) {rest}"),
        Dialect::Postgres | Dialect::MySql | Dialect::Sqlite => {
            format!("{verb} {rest} LIMIT {most}")
        }
    };
    let read = dialect.quote_list([column].into_iter().chain(condition.map(|(other, _)| other)));
    let first_rows = select("SELECT", ROWS, format!("{read} FROM {}", dialect.own_rows(table)));
    let column = dialect.quote(column);
    let when = condition.map(|(_, when)| format!(" AND {when}")).unwrap_or_default();
    select(
        "SELECT DISTINCT",
        VALUES,
        format!("{column} AS v FROM ({first_rows}) AS r WHERE {column} IS NOT NULL{when}"),
    )
}
