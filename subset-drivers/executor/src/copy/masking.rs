//! Masks each batch as it leaves the source, before anything converts, compares or stores it.

use std::{collections::HashMap, env};

use subset_core::{
    Column, Dialect, Index, Kind, Mask, Plan, Rows, Schema, Value,
    mask::{ColumnMask, MaskKey, Masker, Masks},
};

use super::layout::{Layout, Route};
use crate::{CopyOptions, Error, Result, driver::TableState, pairing::ColumnPairs};

const KEY_VARIABLE: &str = "SUBSET_MASK_KEY";

pub(super) struct Masking<'a> {
    plan: &'a Plan,
    pub masks: Masks,
    key: MaskKey,
    /// Whether the secret lasts only for this run.
    is_random: bool,
    /// Files give batches in the target's columns and form, and a database in its own.
    reads_files: bool,
}

impl<'a> Masking<'a> {
    pub fn new(plan: &'a Plan, options: &CopyOptions, source: Option<Dialect>) -> Result<Self> {
        let masks = plan.masks().clone();
        let mut all = plan.tables().flat_map(|table| plan.masks().of(table));
        if source.is_none()
            && let Some(rule) = all.find(|rule| matches!(rule.mask, Mask::Sql(_)))
        {
            let remedy = "choose another mask, or copy the files into a database first";
            return Err(conflict(rule, "its mask is SQL, which files cannot run", remedy));
        }
        let given = options
            .mask_key
            .clone()
            .or_else(|| Some(env::var_os(KEY_VARIABLE)?.as_encoded_bytes().trim_ascii().into()));
        let key = match given.as_deref() {
            _ if masks.is_empty() => MaskKey::new([]),
            Some([]) => {
                let remedy = format!("give a long random one, or unset {KEY_VARIABLE}");
                let empty =
                    subset_core::Error::conflict("the masks' secret", "it is empty", remedy);
                return Err(empty.into());
            }
            Some(secret) => MaskKey::new(secret),
            None => {
                let mut secret = [0; 32];
                getrandom::fill(&mut secret).map_err(|error| {
                    let problem = format!("the system gives no random secret: {error}");
                    Error::unsupported(problem, format!("set {KEY_VARIABLE}"))
                })?;
                MaskKey::new(secret)
            }
        };
        Ok(Self { plan, masks, key, is_random: given.is_none(), reads_files: source.is_none() })
    }

    /// Resolves the masks again, now that the target's columns, keys and references are known.
    pub fn fit(&mut self, layout: &Layout) -> Result<()> {
        if self.masks.is_empty() {
            return Ok(());
        }
        let both = self.with_target(layout);
        self.masks = Masks::new(&both, self.plan.spec())?;
        for route in layout.routes.iter().filter(|route| self.plan.reads(route.table)) {
            let key = layout.table(route).key().unwrap_or_default();
            for (position, rule) in self.rules(route.table, &route.columns) {
                let column = &route.columns.target[position];
                if rule.mask == Mask::Null && !column.nullable {
                    let cause = rule.about.cause.as_deref().unwrap_or("masked");
                    let problem = format!(
                        "it is {cause}, and the target would store its real values, as it is NOT NULL"
                    );
                    return Err(conflict(rule, &problem, "give it a mask of its own"));
                }
                let is_matched = rule.joined || key.contains(&column.name);
                let is_new_each_run = self.is_random && rule.mask.is_keyed();
                if route.state == TableState::Kept && is_matched && is_new_each_run {
                    let problem = "it is a masked key, and under a random secret it would not match the target's rows";
                    let remedy = format!("set {KEY_VARIABLE} to the secret of the earlier run");
                    return Err(conflict(rule, problem, &remedy));
                }
            }
            for column in both.tables[route.table].columns.iter().filter(|it| !it.is_writable()) {
                let stored = route.columns.source.iter().any(|it| it.name == column.name);
                if stored || layout.table(route).find(&column.name).is_ok() {
                    self.masks.note_generated(route.table, &column.name, stored);
                }
            }
        }
        Ok(())
    }

    /// The source's schema, under the target's constraints as well as its own.
    fn with_target(&self, layout: &Layout) -> Schema {
        let mut both = self.plan.schema().clone();
        let own_names = |route: &Route, names: &[String]| -> Vec<String> {
            let positions = names.iter().filter_map(|name| route.columns.position(name));
            positions.map(|position| route.columns.source[position].name.clone()).collect()
        };
        for route in &layout.routes {
            let (own, theirs) = (&mut both.tables[route.table], layout.table(route));
            for (source, target) in route.columns.source.iter().zip(&*route.columns.target) {
                if let Some(column) = own.columns.iter_mut().find(|it| it.name == source.name) {
                    narrow(column, target, self.reads_files);
                }
            }
            let primary = Index::new("", &theirs.primary_key).unique();
            for mut index in theirs.indexes.iter().cloned().chain([primary]) {
                index.columns = own_names(route, &index.columns);
                own.indexes.push(index);
            }
            for mut check in theirs.checks.iter().cloned() {
                check.columns = own_names(route, &check.columns);
                own.checks.push(check);
            }
        }
        let routes: HashMap<_, _> =
            layout.routes.iter().map(|it| (&it.columns.table, it)).collect();
        for reference in &layout.load.schema.references {
            let ends = routes.get(&reference.child).zip(routes.get(&reference.parent));
            let Some((child, parent)) = ends else { continue };
            let mut own = reference.clone();
            own.child = both.tables[child.table].name.clone();
            own.parent = both.tables[parent.table].name.clone();
            own.columns = own_names(child, &reference.columns);
            own.parent_columns = own_names(parent, &reference.parent_columns);
            if [own.columns.len(), own.parent_columns.len()] == [reference.columns.len(); 2] {
                both.references.push(own);
            }
        }
        if self.reads_files {
            both.dialect = layout.load.schema.dialect.or(both.dialect);
        }
        both
    }

    /// The masked ones among these columns, by position.
    fn rules<'s>(
        &'s self,
        table: usize,
        columns: &'s ColumnPairs,
    ) -> impl Iterator<Item = (usize, &'s ColumnMask)> {
        self.masks.of(table).filter_map(|rule| {
            Some((columns.source.iter().position(|it| it.name == rule.about.column)?, rule))
        })
    }

    /// Whether a table's rows must be decoded, to be masked.
    pub fn covers(&self, table: usize, columns: &ColumnPairs) -> bool {
        self.rules(table, columns).next().is_some()
    }

    /// Masks a batch of the source's. `sorted` says that it was read in the order of its real values.
    pub fn apply(
        &self,
        table: usize,
        columns: &ColumnPairs,
        rows: Rows,
        sorted: bool,
    ) -> Result<Rows> {
        if !self.covers(table, columns) {
            return Ok(rows);
        }
        let schema = self.plan.schema();
        let key = schema.tables[table].key();
        let (named, engine) = match self.reads_files {
            true => (&columns.target, columns.engine.or(schema.dialect)),
            false => (&columns.source, schema.dialect),
        };
        let mut maskers: Vec<_> = rows.columns().iter().map(|_| None).collect();
        let mut revealing = Vec::new();
        for (position, rule) in self.rules(table, columns) {
            // A batch from a file lacks the columns for which its rows have no value.
            let column = &named[position];
            if let Some(place) = rows.columns().iter().position(|it| it.name == column.name) {
                maskers[place] = Some(Masker::new(rule, &self.key, column, engine));
                if key.map_or(sorted, |key| key.contains(&rule.about.column)) {
                    revealing.push(place);
                }
            }
        }
        let mut masked = Rows::new(rows.columns().clone());
        for (value, masker) in rows.iter().flat_map(|row| row.zip(&maskers)) {
            masked.push(match masker {
                Some(masker) => masker.apply(value)?,
                None => value,
            });
        }
        Ok(if revealing.is_empty() { masked } else { in_masked_order(&masked, &revealing) })
    }
}

/// Rows come in the order of their real keys, so the fifth row would be known to have had the id 5.
fn in_masked_order(rows: &Rows, columns: &[usize]) -> Rows {
    let mut order = Vec::from_iter(0..rows.len());
    let rank = |value| match value {
        Value::Int(number) => (number, String::new()),
        other => (0, other.to_string()),
    };
    order.sort_by_cached_key(|&row| {
        columns.iter().map(|&column| rank(rows.get(row, column))).collect::<Vec<_>>()
    });
    rows.select(order, &Vec::from_iter(0..rows.columns().len()))
}

/// Leaves a column only the values that the target's takes too.
fn narrow(column: &mut Column, target: &Column, takes_type: bool) {
    column.nullable &= target.nullable;
    match (&mut column.kind, &target.kind) {
        _ if takes_type => {
            (column.kind, column.type_name) = (target.kind.clone(), target.type_name.clone());
        }
        (Kind::Text { length }, Kind::Text { length: Some(most) }) => {
            *length = Some(length.map_or(*most, |own| own.min(*most)));
        }
        _ => {}
    }
}

fn conflict(rule: &ColumnMask, problem: &str, remedy: &str) -> Error {
    let place = format!("{}.{}", rule.about.table, rule.about.column);
    subset_core::Error::conflict(place, problem, remedy).into()
}
