//! From the masks that a spec names to every column that must be masked with them.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use super::{Mask, spelling, suit};
use crate::{
    Dialect, Error, Generation, Kind, Result, Schema, Spec, TableName,
    schema::links::{ColumnId, Links},
};

/// The masked columns of a schema. Tables are positions in that schema.
#[derive(Clone, Debug, Default)]
pub struct Masks {
    columns: BTreeMap<ColumnId, ColumnMask>,
    safe: HashSet<ColumnId>,
}

/// The mask of one column, and what its results must respect.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnMask {
    /// The column, and why it is masked.
    pub about: MaskedColumn,
    /// The mask.
    pub mask: Mask,
    /// Whether the column is on either side of a reference.
    pub joined: bool,
    /// Whether different values must stay different.
    pub distinct: bool,
    /// The most characters that this column and all those joined to it hold.
    pub length: Option<u32>,
    /// SQL for the column as its parent spells it, where that may differ.
    spelling: Option<String>,
}

/// A masked column, as plans and reports list it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MaskedColumn {
    /// The table.
    pub table: TableName,
    /// The column.
    pub column: String,
    /// The name of the mask. A generated column that the target computes again is `recomputed`, and
    /// in a plan, which knows no target, `recomputed or null`.
    pub mask: String,
    /// Why it has that mask, unless the spec names it: `joined to customers.id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl ColumnMask {
    /// What a `SELECT` reads in place of the column, if the mask is SQL, or if the column must be
    /// spelled as its parent is to keep their join.
    pub fn expression(&self, dialect: Dialect) -> Option<String> {
        let Mask::Sql(sql) = &self.mask else { return self.spelling.clone() };
        let column = dialect.quote(&self.about.column);
        Some(format!("CASE WHEN {column} IS NOT NULL THEN ({sql}\n) END"))
    }
}

/// `orders.customer_id: hash (joined to customers.id)`.
impl fmt::Display for MaskedColumn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}: {}", self.table, self.column, self.mask)?;
        self.cause.iter().try_for_each(|cause| write!(formatter, " ({cause})"))
    }
}

impl Masks {
    /// Resolves the spec's masks in a schema that [`Schema::with_spec`] gave.
    ///
    /// # Errors
    ///
    /// If a mask names no column, does not suit a column that it reaches, or meets another.
    pub fn new(schema: &Schema, spec: &Spec) -> Result<Self> {
        let mut resolver = Resolver { schema, masks: Self::default() };
        resolver.read(spec)?;
        if !resolver.masks.is_empty() {
            let links = Links::new(schema, &schema.references)?;
            resolver.spread(&links)?;
            resolver.cover_computed(&links)?;
            for (&id, entry) in &mut resolver.masks.columns {
                if entry.joined && entry.mask != Mask::Null {
                    entry.spelling = spelling::of_parent(schema, &links, id);
                }
            }
        }
        Ok(resolver.masks)
    }

    /// Whether no column is masked.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The masked columns of one table.
    pub fn of(&self, table: usize) -> impl Iterator<Item = &ColumnMask> {
        self.columns.range((table, 0)..(table + 1, 0)).map(|(_, mask)| mask)
    }

    /// Notes whether the target stores a masked generated column, or computes it again.
    pub fn note_generated(&mut self, table: usize, column: &str, stored: bool) {
        let Some(entry) = self.of(table).find(|entry| entry.about.column == column) else { return };
        let label = if stored { entry.mask.to_string() } else { "recomputed".to_owned() };
        self.relabel(table, column, &label);
    }

    fn relabel(&mut self, table: usize, column: &str, label: &str) {
        let entries =
            self.columns.range_mut((table, 0)..(table + 1, 0)).map(|(_, it)| &mut it.about);
        entries.filter(|about| about.column == column).for_each(|about| about.mask = label.into());
    }

    pub(super) fn is_settled(&self, id: ColumnId) -> bool {
        self.columns.contains_key(&id) || self.safe.contains(&id)
    }

    /// Fails if one of these tables has a column that is neither masked nor listed as safe.
    pub(crate) fn check_strictly(
        &self,
        schema: &Schema,
        tables: impl Iterator<Item = usize>,
    ) -> Result<()> {
        const SHOWN: usize = 30;
        let open: Vec<_> = tables
            .flat_map(|table| (0..schema.tables[table].columns.len()).map(move |at| (table, at)))
            .filter(|&id| !self.is_settled(id))
            .collect();
        if open.is_empty() {
            return Ok(());
        }
        let shown: Vec<_> = open.iter().take(SHOWN).map(|&id| schema.column_name(id)).collect();
        Err(Error::conflict(
            "`strict_masks`",
            format!(
                "{} column(s) are neither masked nor safe: {}{}",
                open.len(),
                shown.join(", "),
                if open.len() > SHOWN { ", ..." } else { "" }
            ),
            "give each a `mask`, or list it in its table's `safe`",
        ))
    }
}

struct Resolver<'a> {
    schema: &'a Schema,
    masks: Masks,
}

impl Resolver<'_> {
    /// A table's own entry comes before any pattern, column by column.
    fn read(&mut self, spec: &Spec) -> Result<()> {
        let schema = self.schema;
        let entries = spec.tables.iter();
        let (own, patterns): (Vec<_>, Vec<_>) = entries
            .filter(|(_, settings)| !settings.mask.is_empty() || !settings.safe.is_empty())
            .partition(|(name, _)| schema.position(name).is_ok());
        for (entries, are_own) in [(own, true), (patterns, false)] {
            let earlier = self.masks.clone();
            let mut inherited = Vec::new();
            for (name, settings) in entries {
                let tables = schema.matching(name)?;
                for (column, mask) in &settings.mask {
                    for id in schema.columns_named(&tables, column)? {
                        if !earlier.is_settled(id) {
                            self.assign(id, mask, None)?;
                            inherited.extend(heirs(schema, id).map(|heir| (heir, mask, id)));
                        }
                    }
                }
                for column in &settings.safe {
                    self.masks.safe.extend(schema.columns_named(&tables, column)?);
                }
            }
            let is_both = |id: &&ColumnId| are_own && self.masks.safe.contains(id);
            if let Some(&id) = self.masks.columns.keys().find(is_both) {
                let problem = "it is both masked and listed as safe";
                return Err(Error::conflict(schema.column_name(id), problem, "remove one"));
            }
            for (heir, mask, origin) in inherited {
                if !self.masks.columns.contains_key(&heir) {
                    self.assign(heir, mask, Some(("inherited from", origin)))?;
                }
            }
        }
        Ok(())
    }

    /// Says whether the column had no mask before.
    fn assign(
        &mut self,
        id: ColumnId,
        mask: &Mask,
        cause: Option<(&str, ColumnId)>,
    ) -> Result<bool> {
        let schema = self.schema;
        let cause = cause.map(|(link, other)| format!("{link} {}", schema.column_name(other)));
        match self.masks.columns.get(&id) {
            Some(earlier) if earlier.mask == *mask => return Ok(false),
            Some(earlier) => {
                let cause = cause.map(|cause| format!(", being {cause}")).unwrap_or_default();
                return Err(Error::conflict(
                    schema.column_name(id),
                    format!("it has the mask {}, and would also get {mask}{cause}", earlier.mask),
                    "keep one mask; that of a key reaches every column joined to it",
                ));
            }
            None => {}
        }
        let (table, column) = (&schema.tables[id.0], schema.column_at(id));
        let about = MaskedColumn {
            table: table.name.clone(),
            column: column.name.clone(),
            mask: mask.to_string(),
            cause,
        };
        let length = if let Kind::Text { length } = column.kind { length } else { None };
        let distinct = table.must_differ(&column.name);
        let mask = mask.clone();
        let entry = ColumnMask { about, mask, joined: false, distinct, length, spelling: None };
        self.masks.columns.insert(id, entry);
        Ok(true)
    }

    /// NULL goes from a key to the columns that refer to it. Any other mask goes both ways, so that
    /// a join holds whichever side the spec names, and stops at a column that becomes NULL.
    fn spread(&mut self, links: &Links) -> Result<()> {
        let mut named: Vec<_> =
            self.masks.columns.iter().map(|(id, entry)| (*id, entry.mask.clone())).collect();
        named.sort_by_key(|(_, mask)| *mask != Mask::Null);
        let mut done = HashSet::new();
        for (start, mask) in named {
            if !done.insert(start) {
                continue;
            }
            let mut group = vec![start];
            let mut next = 0;
            while let Some(&id) = group.get(next) {
                next += 1;
                let parents = if mask == Mask::Null { &[] } else { links.parents(id) };
                // A table that inherits the column does not inherit its foreign keys.
                let unmasked =
                    heirs(self.schema, id).filter(|it| !self.masks.columns.contains_key(it));
                let linked = links.children(id).iter().chain(parents).copied();
                for other in linked.chain(unmasked).collect::<Vec<_>>() {
                    let entry = self.masks.columns.get(&other);
                    if entry.is_none_or(|entry| entry.mask != Mask::Null) || mask == Mask::Null {
                        self.assign(other, &mask, Some(("joined to", start)))?;
                        group.extend(done.insert(other).then_some(other));
                    }
                }
            }
            let members = || group.iter().map(|id| &self.masks.columns[id]);
            let length = members().filter_map(|entry| entry.length).min();
            let joined = group.len() > 1;
            for id in &group {
                let Some(entry) = self.masks.columns.get_mut(id) else { continue };
                (entry.joined, entry.length) = (joined, length);
                entry.distinct |= joined;
                suit::check(self.schema, *id, entry)?;
            }
        }
        Ok(())
    }

    /// A target that computes a generated column does so from masked values. One that stores it,
    /// such as an archive, would get what the source computed from the real ones.
    fn cover_computed(&mut self, links: &Links) -> Result<()> {
        let schema = self.schema;
        let mut unread: Vec<_> = self.masks.columns.keys().copied().collect();
        let mut derived = HashSet::new();
        while let Some(input) = unread.pop() {
            for (position, column) in schema.tables[input.0].columns.iter().enumerate() {
                let id = (input.0, position);
                let Generation::Computed { expression } = &column.generation else { continue };
                if id == input || !mentions(expression, &schema.column_at(input).name) {
                    continue;
                }
                if !links.children(id).is_empty() || !links.parents(id).is_empty() {
                    return Err(Error::conflict(
                        schema.column_name(input),
                        format!("{} is computed from it, and is part of a reference", column.name),
                        "remove the mask, or make that a plain column",
                    ));
                }
                derived.insert(id);
                if !self.masks.columns.contains_key(&id) {
                    self.assign(id, &Mask::Null, Some(("computed from", input)))?;
                    self.masks.relabel(id.0, &column.name, "recomputed or null");
                    unread.push(id);
                }
            }
        }
        let is_futile =
            |id: &&ColumnId| !schema.column_at(**id).is_writable() && !derived.contains(id);
        match self.masks.columns.keys().find(is_futile) {
            Some(&id) => Err(Error::conflict(
                schema.column_name(id),
                "it is generated, so the target would compute its real values again",
                "mask the columns that it is computed from",
            )),
            None => Ok(()),
        }
    }
}

/// The same column in the tables that inherit it, whose rows a query on the parent shows too. The
/// schema does not say which they are, so any table with all of the parent's columns counts.
fn heirs(schema: &Schema, id: ColumnId) -> impl Iterator<Item = ColumnId> {
    let parent = &schema.tables[id.0];
    let candidates = schema.tables.iter().enumerate().filter(move |(position, table)| {
        parent.inherited
            && *position != id.0
            && parent.columns.iter().all(|column| table.get(&column.name).is_some())
    });
    candidates.filter_map(move |(position, table)| {
        let name = &schema.column_at(id).name;
        Some((position, table.columns.iter().position(|column| column.name == *name)?))
    })
}

/// Whether an expression may read a column, however it quotes the name. In doubt it does.
fn mentions(expression: &str, column: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        let parts = text.split(|character: char| !character.is_alphanumeric() && character != '_');
        parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let (expression, name) = (words(expression), words(column));
    expression.is_empty()
        || name.is_empty()
        || expression.windows(name.len()).any(|window| window == name)
}
