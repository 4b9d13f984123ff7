//! Says in words why a table has the rows that it has.

use super::{Choice, Plan, Role, condition::Condition, sets::Extent};
use crate::{Mode, TableRows, graph::ReferenceId};

impl Plan {
    /// How a table's rows are chosen.
    pub fn choice(&self, table: usize) -> Choice {
        let copied = &self.tables[table].copied;
        let only_grows =
            |&set: &usize| self.sets[set].growth.is_some() && self.sets[set].seed().is_none();
        match copied {
            Extent::Whole => Choice::Whole,
            Extent::Sets(sets) if sets.is_empty() => Choice::Empty,
            _ if self.settings.tables[table].is_filtered() => Choice::Filtered,
            Extent::Sets(sets) if sets.iter().all(only_grows) => Choice::Needed,
            Extent::Sets(_) => Choice::Narrowed,
        }
    }

    /// Why a table has the rows that it has: which filters, and which references decide.
    pub fn reason(&self, table: usize) -> String {
        let (plan, settings, schema) =
            (&self.tables[table], &self.settings.tables[table], self.schema());
        let mut parts = Vec::new();
        match (self.choice(table), settings.rows) {
            (_, Some(TableRows::All)) => parts.push("whole, by rows = \"all\"".to_owned()),
            (_, Some(TableRows::None)) => parts.push("empty, by rows = \"none\"".to_owned()),
            (Choice::Whole, _) if settings.is_filtered() => {
                parts.push("whole, as one of the united filters leaves it".to_owned())
            }
            (Choice::Whole, _) => parts.push("whole: no filter narrows it".to_owned()),
            (Choice::Empty, _) => parts
                .push("empty: it is below no filter, and no copied row refers to it".to_owned()),
            (Choice::Filtered, _) => parts.push("filtered".to_owned()),
            (Choice::Narrowed | Choice::Needed, _) => {}
        }
        let with_role = |role| {
            self.references_of(table).iter().copied().filter(move |&id| self.role(id) == role)
        };
        let mut say = |opening: &str, ids: Vec<ReferenceId>| {
            let names: Vec<_> = ids.iter().map(|&id| self.describe(id, table)).collect();
            parts.extend((!names.is_empty()).then(|| format!("{opening} {}", names.join(", "))));
        };
        let filters: Vec<_> = plan
            .filters_above
            .iter()
            .map(|&filter| schema.tables[filter].name.to_string())
            .collect();
        let below = match filters.len() {
            0 => "follows".to_owned(),
            1 => format!("below the filter on {}, decided by", filters[0]),
            _ => format!("below the filters on {}, decided by", filters.join(" and ")),
        };
        say(&below, with_role(Role::Decides).collect());
        say("requires", with_role(Role::Narrows).collect());
        let links = || plan.copied.sets().iter().flat_map(|&set| self.sets[set].links());
        let distinct = |mut ids: Vec<ReferenceId>| {
            ids.sort_unstable();
            ids.dedup();
            ids
        };
        let needing = links().filter_map(|link| {
            if let Condition::PointedAt(id, _) = link { Some(*id) } else { None }
        });
        say(
            if self.choice(table) == Choice::Needed {
                "rows needed by"
            } else {
                "also rows needed by"
            },
            distinct(needing.collect()),
        );
        let bringing = links()
            .filter_map(|link| if let Condition::Points(id, _) = link { Some(*id) } else { None });
        say("rows that come with their parent by", distinct(bringing.collect()));
        let nulled = self
            .references_of(table)
            .iter()
            .copied()
            .filter(|&id| self.references[id].guard.stays != Condition::Always);
        say("NULL where it leaves the subset:", nulled.collect());
        if plan.kept != plan.copied {
            parts.push("rows with a missing parent are skipped".to_owned());
        }
        parts.join("; ")
    }

    /// The references that the plan looks up by columns with no index, each with a remedy.
    pub fn advice(&self) -> Vec<String> {
        let schema = self.schema();
        let is_followed = |id: ReferenceId| match self.role(id) {
            Role::Decides => true,
            _ => {
                self.settings.controls[id].bring_children
                    && self.settings.mode != Mode::Independent
                    && self.role(id) == Role::Pulls
            }
        };
        let followed = schema
            .references
            .iter()
            .zip(&self.settings.graph.edges)
            .enumerate()
            .filter(|(id, _)| is_followed(*id));
        followed
            .filter(|(_, (reference, edge))| !schema.tables[edge.child].is_indexed(&reference.columns))
            .map(|(_, (reference, _))| {
                let columns = reference.columns.join(", ");
                format!("{reference} is followed but has no index, so {} is scanned; an index on ({columns}) would spare that", reference.child)
            })
            .collect()
    }

    /// A reference as seen from one of its tables.
    fn describe(&self, id: ReferenceId, table: usize) -> String {
        let reference = &self.schema().references[id];
        match self.settings.graph.edges[id].child == table {
            true => format!("({}) -> {}", reference.columns.join(", "), reference.parent),
            false => format!("{}({})", reference.child, reference.columns.join(", ")),
        }
    }
}
