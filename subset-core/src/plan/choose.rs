//! Defines the eligible rows of each table under a group of filters.
//!
//! A table's eligible rows are split in two. The *chosen* ones are those that the mode starts from,
//! and are few. The *spare* ones are judged by no filter, and may be most of the table.

use std::collections::BTreeMap;

use super::{
    Role,
    condition::Condition,
    flow::Flow,
    sets::{Growth, Purpose, RowSet, SetId, add},
    settings::Settings,
};
use crate::{
    Error, Follow, Mode, Result, TableRows,
    graph::{ReferenceId, TableId, spread},
};

/// The eligible rows under one group of filters.
pub(crate) struct Eligible {
    /// `None` where no filter narrows the table.
    pub chosen: Vec<Option<SetId>>,
    pub spare: Vec<Option<SetId>>,
    /// For each table, the filters above it.
    pub filters_above: Vec<Vec<TableId>>,
    pub effects: BTreeMap<ReferenceId, Effect>,
}

/// What a reference does to its child's rows.
pub(crate) struct Effect {
    pub role: Role,
    /// The rows that it speaks for.
    pub brings: Condition,
    /// The rows that it speaks against.
    pub blocks: Condition,
}

struct Chooser<'a> {
    settings: &'a Settings,
    flows: Vec<Flow>,
    filtered: Vec<bool>,
    /// For each table, the positions in `flows` of the filters above it.
    above: Vec<Vec<usize>>,
    chosen: Vec<Option<SetId>>,
    spare: Vec<Option<SetId>>,
    adopted: Vec<Option<SetId>>,
    unjudged: BTreeMap<(usize, TableId), SetId>,
}

pub(crate) fn choose(
    settings: &Settings,
    filters: &[TableId],
    sets: &mut Vec<RowSet>,
) -> Result<Eligible> {
    let tables = settings.tables.len();
    let spreading = if settings.mode == Mode::Independent { &[] } else { filters };
    let mut chooser = Chooser {
        settings,
        flows: spreading.iter().map(|&root| Flow::new(settings, root)).collect(),
        filtered: vec![false; tables],
        above: vec![Vec::new(); tables],
        chosen: vec![None; tables],
        spare: vec![None; tables],
        adopted: vec![None; tables],
        unjudged: BTreeMap::new(),
    };
    filters.iter().for_each(|&table| chooser.filtered[table] = true);
    for (position, flow) in chooser.flows.iter().enumerate() {
        flow.below.keys().for_each(|&table| chooser.above[table].push(position));
    }
    chooser.name_sets(sets)?;
    let adopts = chooser.adopted.iter().any(Option::is_some);
    for table in 0..tables {
        chooser.define_sets(table, adopts, sets);
    }
    Ok(Eligible {
        effects: chooser.effects(),
        filters_above: chooser
            .above
            .iter()
            .map(|flows| flows.iter().map(|&flow| chooser.flows[flow].root).collect())
            .collect(),
        chosen: chooser.chosen,
        spare: chooser.spare,
    })
}

impl Chooser<'_> {
    fn is_judged(&self, table: TableId) -> bool {
        self.filtered[table] || !self.above[table].is_empty()
    }

    fn parent(&self, id: ReferenceId) -> TableId {
        self.settings.graph.edges[id].parent
    }

    fn is_set(&self, id: ReferenceId) -> Condition {
        Condition::is_set(&self.settings.graph, id)
    }

    fn adopts_by(&self, id: ReferenceId) -> bool {
        let settings = self.settings;
        settings.controls[id].follow == Follow::Always
            && settings.tables[settings.graph.edges[id].child].rows.is_none()
            && (settings.mode == Mode::Related
                || settings.mode == Mode::TopDown && self.is_judged(self.parent(id)))
    }

    /// Gives every set its id before any is defined, since definitions may form cycles.
    fn name_sets(&mut self, sets: &mut Vec<RowSet>) -> Result<()> {
        let settings = self.settings;
        let tables = 0..settings.tables.len();
        let adopting = |table: TableId| {
            settings.graph.downward[table]
                .iter()
                .filter(|&&id| self.adopts_by(id))
                .map(|&id| settings.graph.edges[id].child)
        };
        let mut starts: Vec<_> = tables
            .clone()
            .map(|table| self.is_judged(table) || settings.is_fixed(table, TableRows::All))
            .collect();
        spread(&mut starts, adopting);
        let adopters: Vec<_> =
            tables.clone().filter(|&table| starts[table]).flat_map(adopting).collect();

        let mut narrowed: Vec<_> = tables.clone().map(|table| self.is_judged(table)).collect();
        match settings.mode {
            Mode::TopDown => spread(&mut narrowed, |table| settings.requiring(table)),
            Mode::Related => adopters.iter().for_each(|&table| narrowed[table] = true),
            Mode::Independent => {}
        }
        for table in adopters {
            self.adopted[table]
                .get_or_insert_with(|| add(sets, RowSet::new(table, Purpose::Adopted)));
        }
        for table in tables.filter(|&table| narrowed[table]) {
            if settings.is_fixed(table, TableRows::All)
                && let Some(id) = settings
                    .required(table)
                    .find(|&id| narrowed[self.parent(id)] && self.parent(id) != table)
            {
                return Err(Error::conflict(
                    &settings.schema.references[id],
                    "the child has rows = \"all\", but it requires a parent that filters narrow",
                    "remove `rows`, or use mode related, which brings the parents",
                ));
            }
            let depth =
                self.above[table].iter().map(|&flow| self.flows[flow].below[&table].depth).max();
            let depth = if self.is_judged(table) { 2 * depth.unwrap_or(0) + 1 } else { usize::MAX };
            self.chosen[table] =
                Some(add(sets, RowSet { depth, ..RowSet::new(table, Purpose::Chosen) }));
            let may_miss = |flow: &&usize| !self.flows[**flow].always_reaches(table);
            let missed: Vec<_> = self.above[table].iter().filter(may_miss).copied().collect();
            if settings.mode == Mode::TopDown
                && !self.filtered[table]
                && !missed.is_empty()
                && missed == self.above[table]
            {
                self.spare[table] = Some(add(sets, RowSet::new(table, Purpose::Spare)));
            }
            self.unjudged.extend(
                missed
                    .into_iter()
                    .map(|flow| ((flow, table), add(sets, RowSet::new(table, Purpose::Unjudged)))),
            );
        }
        Ok(())
    }

    fn define_sets(&self, table: TableId, adopts: bool, sets: &mut Vec<RowSet>) {
        if let Some(adopted) = self.adopted[table] {
            let mut links = Vec::new();
            for &id in self.settings.graph.upward[table].iter().filter(|&&id| self.adopts_by(id)) {
                let parent = self.parent(id);
                let whole = self
                    .settings
                    .is_fixed(parent, TableRows::All)
                    .then(|| add(sets, RowSet::new(parent, Purpose::All)));
                links.extend(
                    [whole, self.chosen[parent], self.adopted[parent]]
                        .into_iter()
                        .flatten()
                        .map(|set| Condition::Points(id, set)),
                );
            }
            sets[adopted].growth = Some(Growth { seed: None, links });
        }
        let Some(chosen) = self.chosen[table] else { return };
        for &flow in &self.above[table] {
            if let Some(&unjudged) = self.unjudged.get(&(flow, table)) {
                sets[unjudged].condition = self.has_no_chain(flow, table);
            }
        }

        let required: Vec<_> = self.narrowing(table).collect();
        let intact =
            Condition::all(required.iter().map(|&id| {
                Condition::any([self.is_set(id).negated(), self.points_at_eligible(id)])
            }));
        // A row that leaves the chosen ones may turn out to be spare, so only the others are certain.
        let certain = required.iter().filter(|&&id| self.spare[self.parent(id)].is_none());
        let needs: Vec<_> = certain.map(|&id| self.points_at_eligible(id)).collect();
        if let Some(spare) = self.spare[table] {
            let unjudged = self.above[table].iter().map(|&flow| self.has_no_chain(flow, table));
            sets[spare].condition = Condition::all(unjudged.chain([intact.clone()]));
            sets[spare].needs.clone_from(&needs);
        }
        let mut condition = Condition::all([self.satisfies_filters_above(table), intact]);
        if self.filtered[table] && adopts {
            // Adoption evaluates the chosen rows again and again, but a filter is evaluated once.
            let spec = &self.settings.tables[table];
            let among = if spec.limit.is_some() || spec.percent.is_some() {
                condition.clone()
            } else {
                Condition::Always
            };
            let depth = sets[chosen].depth - 1;
            let passing = add(
                sets,
                RowSet {
                    filtered: true,
                    depth,
                    condition: among,
                    ..RowSet::new(table, Purpose::Passing)
                },
            );
            condition = Condition::all([
                Condition::any([Condition::Within(passing), self.is_adopted(table)]),
                condition,
            ]);
        } else if self.settings.mode == Mode::Related && !self.is_judged(table) {
            condition = self.is_adopted(table);
        }
        sets[chosen] = RowSet {
            filtered: self.filtered[table] && !adopts,
            condition,
            needs,
            ..sets[chosen].clone()
        };
    }

    /// The table's required references that can exclude a row.
    fn narrowing(&self, table: TableId) -> impl Iterator<Item = ReferenceId> {
        self.settings.required(table).filter(|&id| {
            self.settings.mode == Mode::TopDown && self.chosen[self.parent(id)].is_some()
        })
    }

    fn points_at_eligible(&self, id: ReferenceId) -> Condition {
        let parent = self.parent(id);
        Condition::any(
            [self.chosen[parent], self.spare[parent]]
                .into_iter()
                .flatten()
                .map(|set| Condition::Points(id, set)),
        )
    }

    fn is_adopted(&self, table: TableId) -> Condition {
        self.adopted[table].map_or(Condition::Never, Condition::Within)
    }

    /// The row belongs to each filter that judges it, and it is judged if it can be.
    fn satisfies_filters_above(&self, table: TableId) -> Condition {
        let above = &self.above[table];
        let judges_all = |flow: usize| {
            self.filtered[table] || above.len() == 1 || self.flows[flow].always_reaches(table)
        };
        let each = above.iter().map(|&flow| {
            let unjudged =
                if judges_all(flow) { Condition::Never } else { self.has_no_chain(flow, table) };
            Condition::any([self.belongs(flow, table), unjudged])
        });
        let judged = if above.is_empty() || above.iter().any(|&flow| judges_all(flow)) {
            Condition::Always
        } else {
            Condition::any(above.iter().map(|&flow| self.belongs(flow, table)))
        };
        Condition::all(each.chain([judged]))
    }

    /// A lower rank has a say only in the rows where no higher one starts a chain.
    fn belongs(&self, flow: usize, table: TableId) -> Condition {
        let by_rank = self.flows[flow].below[&table].ranked.iter().rev().fold(
            Condition::Never,
            |lower, group| {
                let silent = group.iter().map(|&id| self.starts_chain(flow, id).negated());
                let fallback = Condition::all(silent.chain([lower]));
                Condition::any(group.iter().map(|&id| self.leads_in(flow, id)).chain([fallback]))
            },
        );
        Condition::any([by_rank, self.is_adopted(table)])
    }

    fn starts_chain(&self, flow: usize, id: ReferenceId) -> Condition {
        let dead_end = self
            .unjudged
            .get(&(flow, self.parent(id)))
            .map(|&set| Condition::Points(id, set).negated());
        Condition::all([self.is_set(id)].into_iter().chain(dead_end))
    }

    fn has_no_chain(&self, flow: usize, table: TableId) -> Condition {
        let starts = self.flows[flow].below[&table]
            .ranked
            .iter()
            .flatten()
            .map(|&id| self.starts_chain(flow, id));
        Condition::any(starts.chain([self.is_adopted(table)])).negated()
    }

    /// The reference starts a chain and points at an eligible row.
    fn leads_in(&self, flow: usize, id: ReferenceId) -> Condition {
        let parent = self.parent(id);
        let points = self.chosen[parent].map_or(Condition::Never, |set| Condition::Points(id, set));
        // Only under several filters can a chosen row lack a chain to one of them.
        let may_lack_chain = !self.filtered[parent]
            && self.above[parent].len() > 1
            && !self.flows[flow].always_reaches(parent);
        if may_lack_chain { Condition::all([points, self.starts_chain(flow, id)]) } else { points }
    }

    fn effects(&self) -> BTreeMap<ReferenceId, Effect> {
        let mut effects = BTreeMap::new();
        let blocks = |id| Condition::all([self.is_set(id), self.points_at_eligible(id).negated()]);
        for id in (0..self.chosen.len())
            .filter(|&table| self.chosen[table].is_some())
            .flat_map(|table| self.narrowing(table))
        {
            effects.insert(
                id,
                Effect { role: Role::Narrows, brings: Condition::Never, blocks: blocks(id) },
            );
        }
        for (flow, below) in
            self.flows.iter().enumerate().flat_map(|(position, flow)| {
                flow.below.values().map(move |below| (position, below))
            })
        {
            for group in &below.ranked {
                for &id in group {
                    let brings = self.chosen[self.parent(id)]
                        .map_or(Condition::Never, |set| Condition::Points(id, set));
                    effects.insert(id, Effect { role: Role::Decides, brings, blocks: blocks(id) });
                }
                if group.iter().any(|&id| self.starts_chain(flow, id) == Condition::Always) {
                    break;
                }
            }
        }
        for (id, edge) in
            self.settings.graph.edges.iter().enumerate().filter(|(id, _)| self.adopts_by(*id))
        {
            if let (Some(_), Some(set)) = (self.adopted[edge.child], self.chosen[edge.parent]) {
                let brings = Condition::Points(id, set);
                effects.entry(id).or_insert(Effect {
                    role: Role::Decides,
                    brings,
                    blocks: Condition::Never,
                });
            }
        }
        effects
    }
}
