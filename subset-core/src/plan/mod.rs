//! From a schema and a spec to a plan, in named stages: settle the settings, choose the eligible
//! rows, extend them, secure the references, and schedule the key sets.

mod choose;
pub(crate) mod condition;
mod extend;
mod flow;
mod integrity;
mod reasons;
pub(crate) mod schedule;
pub(crate) mod sets;
pub(crate) mod settings;

use serde::{Deserialize, Serialize};

pub(crate) use self::settings::Settings;
use self::{
    condition::Condition,
    integrity::{Guard, Integrity},
    schedule::Step,
    sets::{Extent, RowSet},
};
use crate::{
    Error, Filters, LoadOrder, Mode, Result, Schema, SelfReferences, Spec, TableRows,
    graph::TableId,
    mask::{MaskedColumn, Masks},
};

/// Which rows to copy from each table, in no particular dialect.
///
/// [`render`](Self::render) gives its SQL to read or to run, and [`selector`](Self::selector) runs
/// it by key sets, cycles included. Equal inputs give equal plans.
///
/// A plan is saved as its schema and spec, with a format version, and is planned again when it is
/// read. So a saved plan cannot be inconsistent, and later releases can open it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "SavedPlan", into = "SavedPlan")]
pub struct Plan {
    source_schema: Schema,
    spec: Spec,
    masks: Masks,
    pub(crate) settings: Settings,
    pub(crate) tables: Vec<TablePlan>,
    pub(crate) references: Vec<ReferencePlan>,
    pub(crate) sets: Vec<RowSet>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) struct TablePlan {
    /// The rows that are written.
    pub kept: Extent,
    /// Those, and the rows that `skip_violations` leaves out.
    pub copied: Extent,
    pub filters_above: Vec<TableId>,
}

#[derive(Clone, Debug)]
pub(crate) struct ReferencePlan {
    pub role: Role,
    pub guard: Guard,
    pub brings: Condition,
    pub blocks: Condition,
}

/// How a table's rows are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Choice {
    /// By a filter of its own.
    Filtered,
    /// By filters on other tables.
    Narrowed,
    /// Only the rows that other copied rows need.
    Needed,
    /// Every row.
    Whole,
    /// No row.
    Empty,
}

/// The main thing that a reference does in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// A filter travels down it.
    Decides,
    /// It is required, so it keeps out the children of rows that are not eligible.
    Narrows,
    /// It brings rows that copied rows need.
    Pulls,
    /// It becomes NULL where its parent is not copied.
    Nullifies,
    /// It is copied as it is.
    Kept,
}

impl Plan {
    /// Plans the subset of `schema` that `spec` describes.
    ///
    /// # Errors
    ///
    /// If the spec names what the schema lacks, or asks for a subset that cannot be intact. The SQL
    /// text in the spec is checked once the dialect is known.
    pub fn new(schema: &Schema, spec: &Spec) -> Result<Self> {
        let settings = Settings::new(schema, spec)?;
        let filters: Vec<_> = (0..settings.tables.len())
            .filter(|&table| settings.tables[table].is_filtered())
            .collect();
        if spec.mode == Mode::Related
            && filters.is_empty()
            && !settings.tables.iter().any(|table| table.rows == Some(TableRows::All))
        {
            return Err(Error::conflict(
                "mode related",
                "no table is filtered, so no row would be copied",
                "add a filter",
            ));
        }
        let runs = if spec.filters == Filters::Any && !filters.is_empty() {
            filters.chunks(1).collect()
        } else {
            vec![&filters[..]]
        };

        let mut sets = Vec::new();
        let mut copied = vec![Extent::NOTHING; settings.tables.len()];
        let mut filters_above = vec![Vec::new(); copied.len()];
        let mut effects = Vec::new();
        for filters in runs {
            let eligible = choose::choose(&settings, filters, &mut sets)?;
            copied
                .iter_mut()
                .zip(extend::extend(&settings, &eligible, &mut sets))
                .for_each(|(all, more)| all.unite(more));
            filters_above
                .iter_mut()
                .zip(eligible.filters_above)
                .for_each(|(all, more)| all.extend(more));
            effects.extend(eligible.effects);
        }
        let (kept, guards) = Integrity {
            settings: &settings,
            skip_violations: spec.skip_violations,
            copied: &copied,
        }
        .secure(&mut sets)?;

        let unaffected = |guard: Guard| {
            let role = if guard.stays == Condition::Always { Role::Kept } else { Role::Nullifies };
            ReferencePlan { role, guard, brings: Condition::Never, blocks: Condition::Never }
        };
        let mut references: Vec<_> = guards.into_iter().map(unaffected).collect();
        for link in copied.iter().flat_map(Extent::sets).flat_map(|&set| sets[set].links()) {
            if let Condition::Points(id, _) | Condition::PointedAt(id, _) = link {
                references[*id].role = Role::Pulls;
            }
        }
        for (id, effect) in effects
            .into_iter()
            .filter(|(id, _)| copied[settings.graph.edges[*id].child] != Extent::Whole)
        {
            let reference = &mut references[id];
            reference.role = reference.role.min(effect.role);
            reference.brings = Condition::any([reference.brings.clone(), effect.brings]);
            reference.blocks = Condition::any([reference.blocks.clone(), effect.blocks]);
        }

        let mut roots: Vec<_> = kept.iter().map(Extent::condition).collect();
        for ReferencePlan { guard, brings, blocks, .. } in &references {
            roots.extend([&guard.stays, &guard.excluded, brings, blocks].map(Condition::clone));
        }
        let steps = schedule::schedule(&settings.schema, &mut sets, &roots);
        let tables = (kept.into_iter().zip(copied).zip(filters_above))
            .map(|((kept, copied), filters_above)| TablePlan { kept, copied, filters_above });
        let plan = Self {
            masks: Masks::new(&settings.schema, spec)?,
            source_schema: schema.clone(),
            spec: spec.clone(),
            settings,
            tables: tables.collect(),
            references,
            sets,
            steps,
        };
        plan.masks
            .check_copies(plan.schema(), |it| plan.settings.included[it] && plan.reads(it))?;
        if spec.strict_masks {
            plan.masks.check_strictly(plan.schema(), plan.tables().filter(|&it| plan.reads(it)))?;
        }
        Ok(plan)
    }

    /// The masked columns. The plan's SQL reads real values: whoever runs it applies these.
    pub fn masks(&self) -> &Masks {
        &self.masks
    }

    /// Those of `masks` that are in tables whose rows are read.
    pub fn masked_columns(&self, masks: &Masks) -> Vec<MaskedColumn> {
        let read = self.tables().filter(|&table| self.reads(table));
        read.flat_map(|table| masks.of(table)).map(|mask| mask.about.clone()).collect()
    }

    /// Whether any of a table's rows may be copied.
    pub fn reads(&self, table: usize) -> bool {
        self.choice(table) != Choice::Empty
    }

    /// The schema, with the keys and references that the spec declares. Wherever a method takes or
    /// gives a table or a reference as a number, that is its position here.
    pub fn schema(&self) -> &Schema {
        &self.settings.schema
    }

    /// The spec.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The tables of the run: all that are in the spec's `schemas`.
    pub fn tables(&self) -> impl Iterator<Item = usize> {
        (0..self.tables.len()).filter(|&table| self.settings.included[table])
    }

    /// The references among the tables of the run.
    pub fn references(&self) -> impl Iterator<Item = usize> {
        let Settings { graph, included, .. } = &self.settings;
        (0..graph.edges.len())
            .filter(|&id| included[graph.edges[id].child] && included[graph.edges[id].parent])
    }

    /// The references in which a table is the child.
    pub fn references_of(&self, table: usize) -> &[usize] {
        &self.settings.graph.upward[table]
    }

    /// Whether the spec gives a table `rows = "none"`, so that it is only created.
    pub fn is_schema_only(&self, table: usize) -> bool {
        self.settings.is_fixed(table, TableRows::None)
    }

    /// What a reference does.
    pub fn role(&self, reference: usize) -> Role {
        self.references[reference].role
    }

    /// The run's tables, and the references among them.
    pub fn run_schema(&self) -> Schema {
        let schema = self.schema();
        Schema {
            tables: self.tables().map(|table| schema.tables[table].clone()).collect(),
            references: self.references().map(|id| schema.references[id].clone()).collect(),
            other_objects: schema.other_objects.clone(),
            default_schema: schema.default_schema.clone(),
            dialect: schema.dialect,
        }
    }

    /// The order in which the run's tables load into a target with the source's constraints.
    ///
    /// # Errors
    ///
    /// As [`LoadOrder::new`].
    pub fn load_order(&self) -> Result<LoadOrder> {
        LoadOrder::new(&self.run_schema(), SelfReferences::HoldBack)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedPlan {
    version: u32,
    schema: Schema,
    spec: Spec,
}

impl SavedPlan {
    const VERSION: u32 = 1;
}

impl From<Plan> for SavedPlan {
    fn from(plan: Plan) -> Self {
        Self { version: Self::VERSION, schema: plan.source_schema, spec: plan.spec }
    }
}

impl TryFrom<SavedPlan> for Plan {
    type Error = Error;

    fn try_from(saved: SavedPlan) -> Result<Self> {
        if saved.version != SavedPlan::VERSION {
            return Err(Error::conflict(
                "the saved plan",
                format!("its format version is {}", saved.version),
                "open it with a newer release",
            ));
        }
        Self::new(&saved.schema, &saved.spec)
    }
}
