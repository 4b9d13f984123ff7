//! Guesses the references that a database does not declare, from the names that Rails, Django and
//! Prisma give to tables and columns.
//!
//! A guess is only a lead. Each comes with a query over a bounded sample of the rows, and the
//! caller keeps those that the data bears out.

mod names;
mod sample;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use names::{Names, words};
pub use sample::{Sample, Suggestion, to_toml};

use crate::{Column, Dialect, Kind, Query, Reference, Schema, Table, TableName, Value};

/// The last words of columns that hold another table's key.
const KEY_WORDS: [&str; 3] = ["id", "uuid", "guid"];

/// Roles that are usually played by a user.
const USER_ROLES: [&str; 12] = [
    "actor",
    "approver",
    "assignee",
    "author",
    "by",
    "creator",
    "editor",
    "owner",
    "recipient",
    "reviewer",
    "sender",
    "to",
];

/// Roles that are usually played by another row of the same table.
const OWN_ROLES: [&str; 8] =
    ["ancestor", "manager", "next", "original", "parent", "previous", "root", "supervisor"];

/// A reference that a column may be.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    reference: Reference,
    /// The column that `when` reads.
    type_column: Option<String>,
    /// Whether the names alone are evidence enough, should there be no rows to check.
    plainly_named: bool,
}

impl Candidate {
    /// The reference.
    pub fn reference(&self) -> &Reference {
        &self.reference
    }
}

/// A pair of columns of which one says what table the other refers to.
#[derive(Clone, Debug)]
pub struct Polymorphic<'a> {
    child: &'a Table,
    key: &'a Column,
    type_column: &'a Column,
    /// Django's table of models, if `type_column` holds its keys rather than class names.
    content_types: Option<&'a Table>,
}

impl Polymorphic<'_> {
    /// The table that has the two columns.
    pub fn table(&self) -> &TableName {
        &self.child.name
    }
}

/// The guesses for one schema.
pub struct Guesses<'a> {
    schema: &'a Schema,
    dialect: Dialect,
    names: Names<'a>,
    /// The columns that are in no reference yet.
    free: Vec<(&'a Table, &'a Column)>,
}

impl<'a> Guesses<'a> {
    /// Looks at the columns of `schema` that are in none of its references.
    pub fn new(schema: &'a Schema, dialect: Dialect) -> Self {
        let taken: HashSet<_> = schema
            .references
            .iter()
            .flat_map(|reference| reference.columns.iter().map(|name| (&reference.child, name)))
            .collect();
        let free = schema
            .tables
            .iter()
            .flat_map(|table| table.columns.iter().map(move |column| (table, column)))
            .filter(|(table, column)| !taken.contains(&(&table.name, &column.name)))
            .collect();
        Self { schema, dialect, names: Names::new(schema), free }
    }

    /// For each column that may be a reference by itself, what it may be, the likeliest first.
    pub fn plain(&self) -> Vec<Vec<Candidate>> {
        let plain = self.free.iter().filter(|(table, column)| self.pair(table, column).is_none());
        plain
            .map(|(table, column)| self.candidates(table, column))
            .filter(|candidates| !candidates.is_empty())
            .collect()
    }

    /// The polymorphic pairs: `subject_type` with `subject_id`, or `content_type_id` with `object_id`.
    pub fn polymorphic(&self) -> Vec<Polymorphic<'a>> {
        self.free.iter().filter_map(|(table, column)| self.pair(table, column)).collect()
    }

    /// Lists the types that a sample of the pair's rows names. Each row goes to [`typed`](Self::typed).
    pub fn types_query(&self, pair: &Polymorphic<'_>) -> Query {
        let name = &pair.type_column.name;
        let sampled = sample::distinct_values(self.dialect, pair.child, name, None);
        let text = |name: &str| Column::new(name, Kind::TEXT);
        match pair.content_types {
            None => {
                Query::new(format!("SELECT v FROM ({sampled}) AS s ORDER BY v"), [text("class")])
            }
            Some(models) => Query::new(
                format!(
                    "SELECT m.app_label, m.model FROM ({sampled}) AS s JOIN {} AS m ON m.id = s.v ORDER BY 1, 2",
                    self.dialect.own_rows(models)
                ),
                [text("app_label"), text("model")],
            ),
        }
    }

    /// What the pair may be in the rows of one type, the likeliest first.
    pub fn typed(&self, pair: &Polymorphic<'_>, type_row: &[Value<'_>]) -> Vec<Candidate> {
        let column = self.dialect.quote(&pair.type_column.name);
        let literal = |text: &str| self.dialect.text_literal(text);
        let (class, when) = match (type_row, pair.content_types) {
            ([Value::Text(class)], _) => {
                (class.to_string(), format!("{column} = {}", literal(class)))
            }
            // The keys of content types differ between installations, so the predicate uses names.
            ([Value::Text(app), Value::Text(model)], Some(models)) => (
                format!("{app}_{model}"),
                format!(
                    "{column} IN (SELECT id FROM {} WHERE app_label = {} AND model = {})",
                    self.dialect.quote_table(&models.name),
                    literal(app),
                    literal(model)
                ),
            ),
            _ => return Vec::new(),
        };
        // `Admin::Post` may be in `admin_posts` or in `posts`.
        let class = words(&class);
        let parents =
            (0..class.len()).flat_map(|start| self.names.tables(&class[start..], pair.child));
        parents
            .filter_map(|(parent, _)| {
                candidate(pair.child, pair.key, parent, "id", false, comparable_or_spelled)
            })
            .map(|mut candidate| {
                candidate.reference.when = Some(when.clone());
                candidate.type_column = Some(pair.type_column.name.clone());
                candidate
            })
            .collect()
    }

    /// Counts a sample of the candidate's distinct values, and those that its parent has.
    pub fn sample_query(&self, candidate: &Candidate) -> Option<Query> {
        sample::query(self.schema, self.dialect, candidate)
    }

    fn pair(&self, child: &'a Table, key: &'a Column) -> Option<Polymorphic<'a>> {
        let key_words = words(&key.name);
        let (stem, _) = split_key_word(&key_words)?;
        let sibling = |stem: &[String], ending: &[&str]| {
            let wanted = || stem.iter().map(String::as_str).chain(ending.iter().copied());
            child.columns.iter().find(|column| words(&column.name).into_iter().eq(wanted()))
        };
        if let [prefix @ .., last] = stem
            && last == "object"
            && let Some(type_column) = sibling(prefix, &["content", "type", "id"])
            && let Ok(models) = self.schema.find("django_content_type")
        {
            return Some(Polymorphic { child, key, type_column, content_types: Some(models) });
        }
        // With a `payments` table, `payment_type` beside `payment_id` is just one more attribute.
        let names_table = self.names.tables(stem, child).iter().any(|(_, exact)| *exact);
        let type_column = sibling(stem, &["type"]).filter(|column| holds_text(column))?;
        let pair = Polymorphic { child, key, type_column, content_types: None };
        Some(pair).filter(|_| !names_table || is_indexed_as_pair(child, type_column, key))
    }

    fn candidates(&self, child: &'a Table, column: &Column) -> Vec<Candidate> {
        let column_words = words(&column.name);
        let (stem, key_word) = match (split_key_word(&column_words), &column_words[..]) {
            (Some(split), _) => split,
            // `created_by` and `assigned_to` hold keys without saying so.
            (None, [_, .., last]) if last == "by" || last == "to" => (&column_words[..], "id"),
            _ => return self.join_table_side(child, column).into_iter().collect(),
        };
        let role = stem.last().map_or("", String::as_str);

        // `billing_address_id` names `billing_addresses`, or else `addresses`.
        let mut parents = Vec::new();
        for start in 0..stem.len() {
            let tables = self.names.tables(&stem[start..], child);
            let sole = tables.len() == 1;
            parents.extend(
                tables.into_iter().map(|(table, exact)| (table, start == 0 && (exact || sole))),
            );
        }
        if OWN_ROLES.contains(&role) || stem.concat() == "reportsto" {
            parents.push((child, role == "parent"));
        }
        if USER_ROLES.contains(&role) {
            let users = self.names.tables(&["user".to_owned()], child);
            parents.extend(users.into_iter().map(|(table, _)| (table, false)));
        }
        parents
            .into_iter()
            .filter_map(|(parent, plainly_named)| {
                candidate(child, column, parent, key_word, plainly_named, comparable)
            })
            .collect()
    }

    /// Prisma joins `Post` and `Tag` by `_PostToTag`, whose columns are `A` and `B`.
    fn join_table_side(&self, child: &'a Table, column: &Column) -> Option<Candidate> {
        let side = ["A", "B"].iter().position(|name| *name == column.name)?;
        let models = child.name.name.strip_prefix('_')?;
        let table = |model: &str| Some(self.names.tables(&words(model), child).first()?.0);
        let sides = models.match_indices("To").find_map(|(position, _)| {
            Some([table(&models[..position])?, table(&models[position + 2..])?])
        })?;
        candidate(child, column, sides[side], "id", true, comparable)
    }
}

/// `customer_id` as `customer` and `id`. Django writes `customer_ptr_id` for a model's base.
fn split_key_word(words: &[String]) -> Option<(&[String], &str)> {
    let (last, stem) = words.split_last()?;
    let stem = stem.strip_suffix(&["ptr".to_owned()]).unwrap_or(stem);
    (KEY_WORDS.contains(&last.as_str()) && !stem.is_empty()).then_some((stem, last))
}

/// The reference from `column` to the key of `parent` that it can be compared with.
fn candidate(
    child: &Table,
    column: &Column,
    parent: &Table,
    key_word: &str,
    plainly_named: bool,
    suits: fn(&Column, &Column) -> bool,
) -> Option<Candidate> {
    let single_keys = || parent.unique_keys().filter(|key| key.len() == 1).map(|key| &key[0]);
    let key = single_keys()
        .find(|name| name.eq_ignore_ascii_case(key_word))
        .or_else(|| single_keys().find(|name| **name == column.name))
        .or_else(|| single_keys().next().filter(|_| parent.primary_key.len() == 1))?;
    let is_itself = parent.name == child.name && *key == column.name;
    let usable =
        !is_itself && suits(column, parent.get(key)?) && !is_own_key(child, column, parent);
    usable.then(|| Candidate {
        reference: Reference::new(child.name.clone(), [&column.name], parent.name.clone(), [key]),
        type_column: None,
        plainly_named,
    })
}

/// Whether `column` is the key that `child` is named for, as `order_item_id` in `order_items`, or
/// draws from a sequence. SQLite calls every integer key a counter, so that alone says nothing.
fn is_own_key(child: &Table, column: &Column, parent: &Table) -> bool {
    let names_child =
        split_key_word(&words(&column.name)).is_some_and(|(stem, _)| names::is_named(child, stem));
    child.primary_key == [column.name.clone()]
        && (names_child || parent.name == child.name || column.sequence.is_some())
}

fn holds_text(column: &Column) -> bool {
    matches!(column.kind, Kind::Text { .. })
}

/// Rails indexes each polymorphic pair together.
fn is_indexed_as_pair(table: &Table, type_column: &Column, key: &Column) -> bool {
    let pair = [type_column.name.clone(), key.name.clone()];
    table.indexes.iter().any(|index| index.columns.starts_with(&pair))
}

/// Whether every engine can join the two columns with `=`.
fn comparable(child: &Column, parent: &Column) -> bool {
    match (&child.kind, &parent.kind) {
        (Kind::Any, _)
        | (_, Kind::Any)
        | (Kind::Uuid, Kind::Uuid)
        | (Kind::Binary { .. }, Kind::Binary { .. }) => true,
        (Kind::Text { .. }, Kind::Text { .. }) => child.collation == parent.collation,
        (left, right) if left.is_exact_number() => right.is_exact_number(),
        _ => child.type_name.is_some() && child.type_name == parent.type_name,
    }
}

/// One column for the keys of many tables is often text, as in PaperTrail's `versions`.
fn comparable_or_spelled(child: &Column, parent: &Column) -> bool {
    comparable(child, parent)
        || holds_text(child) && matches!(parent.kind, Kind::Integer { .. } | Kind::Uuid)
}
