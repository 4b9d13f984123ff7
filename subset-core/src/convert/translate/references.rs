//! Which foreign keys, and which of their actions, the engine will accept.

use petgraph::unionfind::UnionFind;

use super::{Work, same_columns};
use crate::{Dialect, Enforcement, Table};

impl Work {
    /// Marks as undeclared each reference that cannot be a foreign key.
    pub(super) fn choose_references(&mut self) {
        let positions = self.positions();
        for reference in &mut self.schema.references {
            let parent =
                positions.get(&reference.parent).map(|&position| &self.schema.tables[position]);
            if let Some(parent) = parent.filter(|_| reference.parent_columns.is_empty()) {
                reference.parent_columns = parent.primary_key.clone();
            }
            let obstacle = match parent {
                _ if reference.enforcement == Enforcement::Undeclared => continue,
                _ if reference.when.is_some() || !positions.contains_key(&reference.child) => None,
                None => Some("its parent is not copied"),
                Some(parent)
                    if !parent
                        .unique_keys()
                        .any(|key| same_columns(key, &reference.parent_columns)) =>
                {
                    Some("its parent's columns are not unique")
                }
                // Its index must be a filtered one, which a foreign key cannot use.
                Some(parent)
                    if self.to == Dialect::SqlServer
                        && may_repeat_null(parent, &reference.parent_columns) =>
                {
                    Some("its parent's columns may be NULL in several rows")
                }
                Some(_) => continue,
            };
            reference.enforcement = Enforcement::Undeclared;
            self.definition
                .left_out
                .extend(obstacle.map(|why| format!("foreign key {reference}: {why}")));
        }
    }

    /// Drops the `ON DELETE`, `ON UPDATE` and `MATCH FULL` clauses that the engine would refuse.
    pub(super) fn choose_actions(&mut self) {
        let positions = self.positions();
        // SQL Server refuses actions that form a cycle or reach a table twice. A forest does neither.
        let mut forests = [(); 2].map(|()| UnionFind::<usize>::new(self.schema.tables.len()));
        for reference in &mut self.schema.references {
            if reference.enforcement == Enforcement::Undeclared {
                continue;
            }
            let (child, parent) = (positions[&reference.child], positions[&reference.parent]);
            let columns =
                || reference.columns.iter().filter_map(|name| self.schema.tables[child].get(name));
            let nullable = columns().all(|column| column.nullable);
            let counted = columns().any(|column| column.generation.is_counter());
            let label = reference.to_string();
            if reference.match_full && self.to != Dialect::Postgres {
                reference.match_full = false;
                self.definition.left_out.push(format!("MATCH FULL of {label}"));
            }
            let actions =
                [("DELETE", &mut reference.on_delete), ("UPDATE", &mut reference.on_update)];
            for ((event, slot), forest) in actions.into_iter().zip(&mut forests) {
                let Some(action) = slot.take().map(|action| action.to_uppercase()) else {
                    continue;
                };
                let known = match &*action {
                    "NO ACTION" | "RESTRICT" => continue,
                    "CASCADE" => !(self.to == Dialect::SqlServer && event == "UPDATE" && counted),
                    "SET NULL" => nullable,
                    "SET DEFAULT" => nullable && self.to != Dialect::MySql,
                    _ => false,
                };
                if known && (self.to != Dialect::SqlServer || forest.union(child, parent)) {
                    *slot = Some(action);
                } else {
                    self.definition.left_out.push(format!("ON {event} {action} of {label}"));
                }
            }
        }
    }
}

fn may_repeat_null(table: &Table, key: &[String]) -> bool {
    !same_columns(key, &table.primary_key)
        && key.iter().any(|name| table.get(name).is_some_and(|column| column.nullable))
        && !table
            .indexes
            .iter()
            .any(|index| index.nulls_collide && same_columns(key, &index.columns))
}
