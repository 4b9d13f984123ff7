//! Carries out a plan's steps with no I/O: it hands out a query and takes back keys.
//!
//! A set either shrinks from every row that could belong to it, or grows from a seed. Both loops
//! ask only about the keys that changed, so the work follows the rows and not the rounds.

mod fetch;
mod keys;
mod selection;
mod store;
mod tally;

use std::collections::{HashMap, HashSet, VecDeque};

pub use keys::KeySet;
pub use selection::{Output, Selection};
pub(crate) use store::Store;
pub use tally::{Count, Tally};

use self::fetch::Fetch;
use crate::{
    Dialect, Error, Plan, Query, Result, Rows,
    plan::{
        condition::Condition,
        schedule::Step,
        sets::{Purpose, SetId},
    },
    render::{Reach, Renderer},
};

/// Fetches the keys that decide a subset. Run each query that it gives on one snapshot of the
/// source, [`feed`](Self::feed) it the rows, and then [`finish`](Self::finish).
///
/// The crate's front page has an example.
#[derive(Debug)]
pub struct Selector<'a> {
    plan: &'a Plan,
    dialect: Dialect,
    store: Store,
    next_step: usize,
    /// Whether rows were adopted in this pass, and whether there was an earlier pass.
    adopted: bool,
    repeating: bool,
    tasks: VecDeque<Task>,
    queued: HashSet<Task>,
    running: Option<(Task, Fetch)>,
    /// For each set of the current step, the tests by which the step's sets read it.
    readers: HashMap<SetId, Vec<(SetId, Condition)>>,
    /// Keys that changed, and that a set has yet to look up by one of its tests.
    pending: HashMap<(SetId, Condition), KeySet>,
    /// For each reference of a set to itself, the lookups since it was last walked.
    rounds: HashMap<(SetId, Condition), u32>,
    /// Sets that lost rows by lookups, and whose shared keys may have been lost with them.
    thinned: Vec<SetId>,
    /// For each reference, the parent rows that came only by it.
    parents_brought: Vec<u64>,
    children_brought: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Task {
    /// Evaluate a shrinking set's whole condition.
    Evaluate(SetId),
    /// Look up a test's pending keys: the rows found join a growing set, and leave a shrinking one.
    Follow(SetId, Condition),
    /// Add to a self-reference's pending keys all that they lead to.
    Walk(SetId, Condition),
}

/// A set that has followed a reference to itself this many times walks the rest in one query.
const ROUNDS_BEFORE_WALK: u32 = 4;

impl Plan {
    /// Starts to choose rows.
    ///
    /// # Errors
    ///
    /// If SQL text in the spec is not one expression, or a start key does not fit its column.
    pub fn selector(&self, dialect: Dialect) -> Result<Selector<'_>> {
        self.text_checks(dialect)?;
        Ok(Selector {
            plan: self,
            dialect,
            store: Store::new(self, dialect)?,
            next_step: 0,
            adopted: false,
            repeating: false,
            tasks: VecDeque::new(),
            queued: HashSet::new(),
            running: None,
            readers: HashMap::new(),
            pending: HashMap::new(),
            rounds: HashMap::new(),
            thinned: Vec::new(),
            parents_brought: vec![0; self.references.len()],
            children_brought: vec![0; self.references.len()],
        })
    }
}

impl<'a> Selector<'a> {
    /// The next query to run, with the table that it reads. All rows of the last one must have
    /// been fed. `None` once every key is known.
    pub fn next_query(&mut self) -> Option<(usize, Query)> {
        loop {
            if let Some((_, fetch)) = &mut self.running
                && let Some(query) = fetch.next_query()
            {
                return Some((self.plan.sets[fetch.set].table, query));
            }
            if let Some((task, fetch)) = self.running.take() {
                self.conclude(task, fetch);
            } else if let Some(task) = self.tasks.pop_front() {
                self.queued.remove(&task);
                self.running = self.start(&task).map(|fetch| (task, fetch));
            } else if let Some(set) = self.thinned.pop() {
                self.enqueue(Task::Evaluate(set));
            } else {
                let step = self.plan.steps.get(self.next_step)?;
                self.next_step += 1;
                self.begin(step);
            }
        }
    }

    /// Takes a batch of the last query's rows.
    ///
    /// # Errors
    ///
    /// If no query is under way, or the batch does not have that query's columns.
    pub fn feed(&mut self, rows: &Rows) -> Result<()> {
        match &mut self.running {
            Some((_, fetch)) if fetch.width() == rows.columns().len() => {
                fetch.feed(rows);
                Ok(())
            }
            _ => Err(Error::conflict(
                "the selector",
                "these rows do not answer its last query",
                "feed it rows with that query's columns",
            )),
        }
    }

    /// For each reference, the rows that it has added so far to the ones that the filters chose.
    pub fn rows_added(&self) -> impl Iterator<Item = u64> {
        self.parents_brought
            .iter()
            .zip(&self.children_brought)
            .map(|(parents, children)| parents + children)
    }

    /// The chosen rows.
    ///
    /// # Errors
    ///
    /// If a query has yet to be run.
    pub fn finish(mut self) -> Result<Selection<'a>> {
        if self.next_query().is_some() {
            return Err(Error::conflict(
                "the selector",
                "it has more queries to run",
                "call `next_query` until it gives none",
            ));
        }
        Ok(Selection {
            plan: self.plan,
            dialect: self.dialect,
            store: self.store,
            parents_brought: self.parents_brought,
            children_brought: self.children_brought,
        })
    }

    fn renderer(&self) -> Renderer<'_> {
        Renderer {
            plan: self.plan,
            dialect: self.dialect,
            store: &self.store,
            reach: Reach::Keys(None),
        }
    }

    fn enqueue(&mut self, task: Task) {
        if self.queued.insert(task.clone()) {
            self.tasks.push_back(task);
        }
    }

    fn begin(&mut self, step: &Step) {
        let plan = self.plan;
        let Step::Fetch { sets, .. } = step else {
            if std::mem::take(&mut self.adopted) {
                (self.next_step, self.repeating) = (0, true);
                let stale = plan
                    .sets
                    .iter()
                    .zip(&mut self.store.sets)
                    .filter(|(set, _)| !set.filtered && set.purpose != Purpose::Adopted);
                stale.for_each(|(_, keys)| *keys = None);
            }
            return;
        };
        self.readers = sets.iter().map(|&set| (set, Vec::new())).collect();
        let mut tasks = Vec::new();
        for &id in sets {
            let set = &plan.sets[id];
            if self.repeating && set.filtered && self.store.sets[id].is_some() {
                continue;
            }
            for test in set.tests() {
                if let Some(readers) = test.set().and_then(|read| self.readers.get_mut(&read)) {
                    readers.push((id, test.clone()));
                }
            }
            if set.growth.is_none() {
                tasks.push(Task::Evaluate(id));
            } else if self.store.sets[id].is_none() {
                let seeded = |keys| {
                    set.seed()
                        .and_then(|seed| self.keys_of(seed, keys))
                        .cloned()
                        .unwrap_or_default()
                };
                self.store.sets[id] = Some(set.projections.iter().map(seeded).collect());
            }
        }
        for (id, link) in
            sets.iter().flat_map(|&id| plan.sets[id].links().iter().map(move |link| (id, link)))
        {
            let keys = self.renderer().keys(link).cloned().unwrap_or_default();
            self.pending.insert((id, link.clone()), keys);
            tasks.push(Task::Follow(id, link.clone()));
        }
        tasks.into_iter().for_each(|task| self.enqueue(task));
    }

    fn keys_of(&self, set: SetId, wanted: &crate::plan::sets::Projection) -> Option<&KeySet> {
        let position = self.plan.sets[set].projections.iter().position(|keys| keys == wanted)?;
        Some(&self.store.sets[set].as_ref()?[position])
    }

    fn start(&mut self, task: &Task) -> Option<Fetch> {
        match task {
            Task::Evaluate(id) if self.store.sets[*id].is_none() => {
                Some(Fetch::first(&self.renderer(), *id))
            }
            Task::Evaluate(id) => Some(Fetch::again(&self.renderer(), *id)),
            Task::Follow(id, test) => {
                let mut keys = self.pending.remove(&(*id, test.clone()))?;
                let renderer = self.renderer();
                if let Condition::PointedAt(reference, _) = test
                    && let Some(known) = renderer.keys(&Condition::Points(*reference, *id))
                {
                    keys = keys.without(known);
                }
                (!keys.is_empty()).then(|| Fetch::lookup(&renderer, *id, test, &keys))
            }
            Task::Walk(id, test) => {
                Fetch::walk(&self.renderer(), *id, test, self.pending.get(&(*id, test.clone()))?)
            }
        }
    }

    fn conclude(&mut self, task: Task, fetch: Fetch) {
        let (plan, id) = (self.plan, fetch.set);
        let set = &plan.sets[id];
        let found = fetch.finish(plan);
        if let Task::Walk(_, test) = task {
            return self.pending.entry((id, test)).or_default().add_all(&found[0]);
        }
        let Some(held) = &mut self.store.sets[id] else {
            self.store.sets[id] = Some(found);
            // Those that were evaluated before this set took it to hold every row.
            for (reader, _) in self.readers.get(&id).cloned().unwrap_or_default() {
                self.enqueue(Task::Evaluate(reader));
            }
            return;
        };
        let change = |(held, found): (&mut KeySet, &KeySet)| {
            let changed = match task {
                Task::Evaluate(_) => held.without(found),
                _ if set.growth.is_some() => found.without(held),
                _ => found.without(&found.without(held)),
            };
            if set.growth.is_some() {
                held.add_all(&changed)
            } else {
                held.remove_all(&changed)
            }
            changed
        };
        let mut changes: Vec<_> = held.iter_mut().zip(&found).map(change).collect();
        match &task {
            Task::Follow(..) if set.growth.is_none() => self.restore_shared_keys(id, &mut changes),
            Task::Follow(..) if set.purpose == Purpose::Adopted => {
                self.adopted |= !changes[0].is_empty()
            }
            Task::Follow(_, Condition::PointedAt(reference, _)) => {
                self.parents_brought[*reference] += changes[0].len()
            }
            Task::Follow(_, Condition::Points(reference, _)) => {
                self.children_brought[*reference] += changes[0].len()
            }
            _ => {}
        }
        for (reader, test) in self.readers.get(&id).cloned().unwrap_or_default() {
            let Some(changed) = self
                .renderer()
                .projection(&test)
                .map(|(_, position)| &changes[position])
                .filter(|keys| !keys.is_empty())
            else {
                continue;
            };
            let follows = plan.sets[reader].growth.is_some()
                || plan.sets[reader].needs.contains(&test) && self.store.sets[reader].is_some();
            if !follows {
                self.enqueue(Task::Evaluate(reader));
                continue;
            }
            self.pending.entry((reader, test.clone())).or_default().add_all(changed);
            if reader == id {
                let rounds = self.rounds.entry((id, test.clone())).or_default();
                *rounds = (*rounds + 1) % ROUNDS_BEFORE_WALK;
                if *rounds == 0 {
                    self.enqueue(Task::Walk(id, test.clone()));
                }
            }
            self.enqueue(Task::Follow(reader, test));
        }
    }

    /// A row that leaves takes its unique keys with it, but other rows may share the keys that it
    /// points at. Those are put back, and made exact by one evaluation at the end of the loop.
    fn restore_shared_keys(&mut self, id: SetId, changes: &mut [KeySet]) {
        let set = &self.plan.sets[id];
        let table = &self.plan.schema().tables[set.table];
        let Some(held) = &mut self.store.sets[id] else { return };
        for ((keys, held), changed) in set.projections.iter().zip(held).zip(changes) {
            let is_address = keys
                .columns
                .iter()
                .all(|name| table.row_address.iter().any(|column| column.name == *name));
            let is_unique = keys.when.is_none()
                && (is_address
                    || table
                        .unique_keys()
                        .any(|key| key.iter().all(|name| keys.columns.contains(name))));
            if !is_unique && !changed.is_empty() {
                held.add_all(&std::mem::take(changed));
                if !self.thinned.contains(&id) {
                    self.thinned.push(id);
                }
            }
        }
    }
}
