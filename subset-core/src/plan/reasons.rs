//! Says in words why a table has the rows that it has.

use std::collections::BTreeSet;

use super::{Choice, Plan, Role, condition::Condition, sets::Extent};
use crate::{Follow, Mode, TableRows, TableSpec, graph::ReferenceId};

/// A scan of a table that is smaller than this is not worth an index.
const SMALL_TABLE_ROWS: u64 = 10_000;

impl Plan {
    /// How a table's rows are chosen.
    pub fn choice(&self, table: usize) -> Choice {
        let only_grows =
            |&set: &usize| self.sets[set].growth.is_some() && self.sets[set].seed().is_none();
        match &self.tables[table].copied {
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
        let opening = match (self.choice(table), settings.rows) {
            (_, Some(TableRows::All)) => "whole, by rows = \"all\"",
            (_, Some(TableRows::None)) => "empty, by rows = \"none\"",
            (Choice::Whole, _) if settings.is_filtered() => {
                "whole, as one of the united filters leaves it"
            }
            (Choice::Whole, _) => "whole: no filter narrows it",
            (Choice::Empty, _) => "empty: it is below no filter, and no copied row refers to it",
            (Choice::Filtered, _) => &describe_filter(settings),
            (Choice::Narrowed | Choice::Needed, _) => "",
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
        let needed = if self.choice(table) == Choice::Needed {
            "rows needed by"
        } else {
            "and any other rows needed by"
        };

        let (mut needing, mut bringing) = (BTreeSet::new(), BTreeSet::new());
        for link in plan.copied.sets().iter().flat_map(|&set| self.sets[set].links()) {
            match *link {
                Condition::PointedAt(id, _) => needing.insert(id),
                Condition::Points(id, _) => bringing.insert(id),
                _ => false,
            };
        }
        let own = |wanted: &dyn Fn(ReferenceId) -> bool| {
            self.references_of(table).iter().copied().filter(|&id| wanted(id)).collect()
        };
        let mut parts = vec![
            opening.to_owned(),
            self.clause(table, &below, own(&|id| self.role(id) == Role::Decides), usize::MAX),
            self.clause(table, "requires", own(&|id| self.role(id) == Role::Narrows), usize::MAX),
            self.clause(table, needed, needing, 3),
            self.clause(table, "rows that come with their parent by", bringing, 3),
            self.clause(
                table,
                "NULL where it leaves the subset:",
                own(&|id| self.references[id].guard.stays != Condition::Always),
                3,
            ),
        ];
        parts.extend(
            (plan.kept != plan.copied).then(|| "rows with a missing parent are skipped".to_owned()),
        );
        parts.retain(|part| !part.is_empty());
        parts.join("; ")
    }

    /// The references that the plan looks up by columns with no index, each with a remedy. Tables
    /// that the engine knows to be small are left out.
    pub fn advice(&self) -> Vec<String> {
        let schema = self.schema();
        let is_followed = |id: ReferenceId| {
            let brings_children = self.settings.controls[id].bring_children
                && self.settings.mode != Mode::Independent;
            self.role(id) == Role::Decides || brings_children && self.role(id) == Role::Pulls
        };
        let advise = |id: ReferenceId| {
            let (reference, child) =
                (&schema.references[id], &schema.tables[self.settings.graph.edges[id].child]);
            let is_costly = !child.is_indexed(&reference.columns)
                && child.estimated_rows.is_none_or(|rows| rows >= SMALL_TABLE_ROWS);
            is_costly.then(|| {
                let columns = reference.columns.join(", ");
                format!("{reference} is followed but has no index, so {} is scanned; an index on ({columns}) would spare that", child.name)
            })
        };
        self.references().filter(|&id| is_followed(id)).filter_map(advise).collect()
    }

    /// Whether a reference points straight at a filter above its child, and yet has no say, so that
    /// a row which it gives to an excluded parent may be copied. The spec's own choices do not count.
    pub fn is_outranked(&self, reference: usize) -> bool {
        let edge = &self.settings.graph.edges[reference];
        let controls = &self.settings.controls[reference];
        self.tables[edge.child].filters_above.contains(&edge.parent)
            && self.role(reference) != Role::Decides
            && controls.follow == Follow::Auto
            && !controls.audit
            && !controls.nullify
    }

    /// `opening` and at most `most` references, as seen from `table`. Empty if there are none.
    fn clause(
        &self,
        table: usize,
        opening: &str,
        references: BTreeSet<ReferenceId>,
        most: usize,
    ) -> String {
        let describe = |&id: &ReferenceId| {
            let reference = &self.schema().references[id];
            match self.settings.graph.edges[id].child == table {
                true => format!("({}) -> {}", reference.columns.join(", "), reference.parent),
                false => format!("{}({})", reference.child, reference.columns.join(", ")),
            }
        };
        let names = references.iter().take(most).map(describe).collect::<Vec<_>>().join(", ");
        match references.len() {
            0 => String::new(),
            all if all > most => format!("{opening} {names} and {} more", all - most),
            _ => format!("{opening} {names}"),
        }
    }
}

fn describe_filter(settings: &TableSpec) -> String {
    let brief = |text: &String| {
        let line = text.split_whitespace().take(80).collect::<Vec<_>>().join(" ");
        if line.len() > 80 { format!("{}…", &line[..line.floor_char_boundary(79)]) } else { line }
    };
    let parts = [
        settings.filter.as_ref().map(brief),
        settings.keys.as_ref().map(|keys| format!("a list of {} keys", keys.len())),
        settings.percent.map(|percent| format!("{percent}%")),
        settings.limit.map(|limit| {
            format!(
                "the first {limit} by {}",
                settings.order_by.as_ref().map_or_else(|| "key".to_owned(), brief)
            )
        }),
    ];
    format!("filtered: {}", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
