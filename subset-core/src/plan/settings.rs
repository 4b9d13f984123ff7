//! Resolves a spec's names, once, into the settings of each table and reference.

use std::collections::HashMap;

use crate::{
    Error, Follow, Mode, Result, Schema, Spec, Table, TableRows, TableSpec,
    error::nearest,
    graph::{Graph, ReferenceId, TableId},
    schema::same_but_for_case,
};

/// A schema with its spec applied.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub mode: Mode,
    pub schema: Schema,
    pub graph: Graph,
    pub tables: Vec<TableSpec>,
    /// Whether each table is in the chosen schemas.
    pub included: Vec<bool>,
    pub controls: Vec<Controls>,
}

#[derive(Clone, Debug)]
pub(crate) struct Controls {
    pub required: bool,
    pub audit: bool,
    pub follow: Follow,
    pub nullify: bool,
    pub bring_children: bool,
}

impl Settings {
    pub fn new(schema: &Schema, spec: &Spec) -> Result<Self> {
        let (schema, meant) = schema.declare(spec)?;
        let graph = Graph::new(&schema);
        let included = included(&schema, spec)?;
        let mut tables = table_settings(&schema, spec, &included)?;
        for ((table, settings), &included) in schema.tables.iter().zip(&mut tables).zip(&included) {
            check_table(table, settings)?;
            if !included {
                settings.rows = Some(TableRows::None);
            }
        }

        let mut controls: Vec<_> = (schema.references.iter().zip(&graph.edges))
            .map(|(reference, edge)| Controls {
                required: edge.spare_columns.is_empty(),
                audit: reference.columns.iter().any(|column| is_audit_name(column)),
                follow: Follow::Auto,
                nullify: false,
                bring_children: false,
            })
            .collect();
        for (settings, ids) in spec.references.iter().zip(meant) {
            for id in ids {
                let control = &mut controls[id];
                control.required |= settings.required;
                control.nullify |= settings.nullify;
                control.bring_children |= settings.bring_children;
                control.audit = settings.audit.unwrap_or(control.audit);
                if settings.follow != Follow::Auto {
                    control.follow = settings.follow;
                }
                if control.follow == Follow::Always
                    && identity(&schema.tables[graph.edges[id].child]).is_none()
                {
                    let problem = "follow = \"always\" needs a key in the child";
                    return Err(Error::conflict(
                        &schema.references[id],
                        problem,
                        "declare the child's `primary_key` in the spec",
                    ));
                }
                if control.required && control.nullify {
                    let problem = "it is required, so it cannot be set to NULL";
                    return Err(Error::conflict(
                        &schema.references[id],
                        problem,
                        "remove `nullify`",
                    ));
                }
            }
        }
        Ok(Self { mode: spec.mode, schema, graph, tables, included, controls })
    }

    pub fn is_fixed(&self, table: TableId, rows: TableRows) -> bool {
        self.tables[table].rows == Some(rows)
    }

    /// The table's references that must point at a row of the subset wherever they are set.
    pub fn required(&self, table: TableId) -> impl Iterator<Item = ReferenceId> {
        self.graph.upward[table].iter().copied().filter(|&id| self.controls[id].required)
    }

    /// The children that require the table.
    pub fn requiring(&self, table: TableId) -> impl Iterator<Item = TableId> {
        let required = self.graph.downward[table].iter().filter(|&&id| self.controls[id].required);
        required
            .map(|&id| self.graph.edges[id].child)
            .filter(|&child| !self.is_fixed(child, TableRows::None))
    }
}

/// The columns that tell a table's rows apart within one snapshot.
pub(crate) fn identity(table: &Table) -> Option<Vec<String>> {
    let address = || table.row_address.iter().map(|column| column.name.clone()).collect::<Vec<_>>();
    Some(table.key().map_or_else(address, <[_]>::to_vec)).filter(|columns| !columns.is_empty())
}

pub(crate) fn included(schema: &Schema, spec: &Spec) -> Result<Vec<bool>> {
    let homes: Vec<_> = (schema.tables.iter())
        .map(|table| table.name.schema.as_deref().or(schema.default_schema.as_deref()))
        .collect();
    let mut included = vec![spec.schemas.is_empty(); homes.len()];
    for wanted in &spec.schemas {
        let exact = homes.contains(&Some(wanted));
        let fits = |home: &Option<&str>| {
            home.is_some_and(|home| home == wanted || !exact && same_but_for_case(home, wanted))
        };
        if !homes.iter().any(fits) {
            let near = nearest(wanted, homes.iter().flatten().map(|home| (*home, home)));
            let remedy =
                near.map_or_else(|| "remove it".to_owned(), |home| format!("did you mean {home}?"));
            return Err(Error::conflict(
                "`schemas`",
                format!("no table is in a schema named {wanted}"),
                remedy,
            ));
        }
        included.iter_mut().zip(&homes).for_each(|(included, home)| *included |= fits(home));
    }
    Ok(included)
}

/// Entries of one sort that meet on a table add up. A table's own come before any pattern's, but
/// a pattern's `where` still holds, since adding a filter must never bring more rows.
fn table_settings(schema: &Schema, spec: &Spec, included: &[bool]) -> Result<Vec<TableSpec>> {
    let mut named: HashMap<TableId, TableSpec> = HashMap::new();
    let mut patterned = HashMap::new();
    for (name, settings) in spec.tables.iter().filter(|(_, settings)| settings.chooses_rows()) {
        let is_pattern = schema.position(name).is_err();
        for table in schema.matching(name)? {
            let place = &schema.tables[table].name;
            if !included[table] {
                if is_pattern || settings.rows == Some(TableRows::None) {
                    continue;
                }
                return Err(Error::conflict(
                    place,
                    "it is outside `schemas`",
                    "add its schema, or remove its settings",
                ));
            }
            let entry =
                if is_pattern { &mut patterned } else { &mut named }.entry(table).or_default();
            merge(entry, settings).map_err(|setting| {
                Error::conflict(
                    place,
                    format!("`{name}` and another entry give it different `{setting}`"),
                    "give the table one entry of its own",
                )
            })?;
        }
    }
    spec.tables.keys().try_for_each(|name| schema.matching(name).map(drop))?;
    let combine = |table| match (named.remove(&table), patterned.remove(&table)) {
        (Some(own), Some(TableSpec { filter: Some(predicate), .. })) if own.rows.is_none() => {
            own.filter(predicate)
        }
        (own, shared) => own.or(shared).unwrap_or_default(),
    };
    Ok((0..schema.tables.len()).map(combine).collect())
}

fn merge(into: &mut TableSpec, more: &TableSpec) -> Result<(), &'static str> {
    fn agree<T: Clone + PartialEq>(
        into: &mut Option<T>,
        more: &Option<T>,
        name: &'static str,
    ) -> Result<(), &'static str> {
        match (&into, more) {
            (Some(earlier), Some(later)) if earlier != later => return Err(name),
            (None, _) => into.clone_from(more),
            _ => {}
        }
        Ok(())
    }
    if let Some(predicate) = &more.filter {
        *into = std::mem::take(into).filter(predicate);
    }
    agree(&mut into.keys, &more.keys, "keys")?;
    agree(&mut into.limit, &more.limit, "limit")?;
    agree(&mut into.order_by, &more.order_by, "order_by")?;
    agree(&mut into.percent, &more.percent, "percent")?;
    agree(&mut into.rows, &more.rows, "rows")
}

fn check_table(table: &Table, settings: &TableSpec) -> Result<()> {
    let conflict = |problem: &str, remedy: &str| Err(Error::conflict(&table.name, problem, remedy));
    let declare_key = "declare its `primary_key` in the spec";
    if settings.rows.is_some() && settings.is_filtered() {
        return conflict("it has both `rows` and a filter", "remove one of them");
    }
    if settings.order_by.is_some() && settings.limit.is_none() {
        return conflict("`order_by` does nothing without `limit`", "add a `limit`");
    }
    if settings.percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
        return conflict("`percent` is out of range", "give a number from 0 to 100");
    }
    if (settings.limit.is_some() || settings.percent.is_some()) && identity(table).is_none() {
        return conflict("a table with no key cannot be sampled", declare_key);
    }
    if let Some(keys) = &settings.keys {
        let Some(key) = table.key() else {
            return conflict("it has `keys` but no primary key", declare_key);
        };
        if let Some(position) = keys.iter().position(|start| start.values().len() != key.len()) {
            let problem = format!(
                "entry {} of `keys` does not fit its key ({})",
                position + 1,
                key.join(", ")
            );
            return conflict(&problem, "give one value for each of those columns");
        }
    }
    Ok(())
}

/// Whether the name's last word, before any `id` or `user_id`, is `by`.
fn is_audit_name(column: &str) -> bool {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in column.chars() {
        if after_lower_case && character.is_uppercase() {
            spaced.push('_');
        }
        after_lower_case = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    let words: Vec<_> = spaced
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    match words[..] {
        [.., _, "by"] | [.., _, "by", "id"] | [.., _, "by", "user", "id"] => true,
        // PostgreSQL folds an unquoted CreatedBy into one word.
        [word] => ["edby", "edbyid", "edbyuserid"].iter().any(|ending| word.ends_with(ending)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_audit_name;

    #[test]
    fn audit_names() {
        for name in [
            "created_by",
            "updated_by_id",
            "ApprovedBy",
            "DELETED_BY_USER_ID",
            "LastEditedByID",
            "createdby",
        ] {
            assert!(is_audit_name(name), "{name}");
        }
        for name in ["hobby_id", "lobby", "by", "standby", "by_line_id", "tenant_id"] {
            assert!(!is_audit_name(name), "{name}");
        }
    }
}
