//! One fetch of a set's keys: its statements, and the keys that they have returned.

use std::{collections::VecDeque, sync::Arc};

use sea_query::{Cond, Expr};
use siphasher::sip::SipHasher13;

use super::{KeySet, keys::encode};
use crate::{
    Column, Plan, Query, Rows, Value,
    plan::{condition::Condition, sets::SetId},
    render::{Reach, Renderer, all},
};

#[derive(Debug)]
pub(super) struct Fetch {
    pub set: SetId,
    statements: VecDeque<String>,
    columns: Arc<[Column]>,
    /// For each projection, the positions of its columns among the outputs.
    positions: Vec<Vec<usize>>,
    keys: Vec<KeySet>,
    /// The projection that identifies a row, and every row so far, when `percent` is to be drawn.
    candidates: Option<(usize, Vec<Rows>)>,
}

/// The outputs of a set's queries: each column of its projections, once.
pub(super) struct Outputs {
    expressions: Vec<Expr>,
    columns: Vec<Column>,
    positions: Vec<Vec<usize>>,
    /// Many rows may share every output, as when only the keys that they point at are wanted.
    repeat: bool,
}

impl Outputs {
    pub fn new(renderer: &Renderer<'_>, id: SetId) -> Self {
        let set = &renderer.plan.sets[id];
        let table = renderer.table(set.table);
        let mut distinct = Vec::new();
        let (mut expressions, mut columns, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        for keys in &set.projections {
            let position = |column: &Column| {
                let output = (column.name.clone(), keys.when);
                distinct.iter().position(|known| *known == output).unwrap_or_else(|| {
                    distinct.push(output);
                    expressions.push(renderer.projected(keys, renderer.dialect.readable(column)));
                    columns.push(column.clone().nullable());
                    columns.len() - 1
                })
            };
            positions.push(
                keys.columns.iter().filter_map(|name| table.get(name)).map(position).collect(),
            );
        }
        let is_unique = |keys: &[String]| {
            keys.iter().all(|name| columns.iter().any(|column| column.name == *name))
        };
        // Under a loose collation, DISTINCT could merge spellings that the parent tells apart.
        let repeat = columns.len() == 1
            && columns[0].kind.is_integer()
            && table.row_address.is_empty()
            && !table.unique_keys().any(is_unique);
        Self { expressions, columns, positions, repeat }
    }

    pub fn select(&self, renderer: &Renderer<'_>, set: SetId, condition: Cond) -> String {
        let sql = renderer.select(
            renderer.plan.sets[set].table,
            self.expressions.iter().cloned(),
            condition,
        );
        if self.repeat { sql.replacen("SELECT", "SELECT DISTINCT", 1) } else { sql }
    }

    pub fn fetch(self, set: SetId, statements: Vec<String>) -> Fetch {
        let keys = vec![KeySet::default(); self.positions.len()];
        Fetch {
            set,
            statements: statements.into(),
            columns: self.columns.into(),
            positions: self.positions,
            keys,
            candidates: None,
        }
    }
}

impl Fetch {
    /// All of a set's rows, by its definition and its table's sampling.
    pub fn first(renderer: &Renderer<'_>, id: SetId) -> Self {
        let set = &renderer.plan.sets[id];
        let outputs = Outputs::new(renderer, id);
        let statement =
            |renderer: &Renderer<'_>| outputs.select(renderer, id, renderer.definition(id));
        // A filter may have a subquery or a limit of its own, which must see all rows at once.
        let statements = if set.filtered {
            vec![statement(renderer) + &renderer.sampling(set.table)]
        } else {
            renderer.in_batches(&set.condition, statement)
        };
        let is_drawn = set.filtered && renderer.plan.settings.tables[set.table].percent.is_some();
        let candidates = renderer
            .projection(&Condition::Within(id))
            .filter(|_| is_drawn)
            .map(|(_, identity)| (identity, Vec::new()));
        Self { candidates, ..outputs.fetch(id, statements) }
    }

    /// The rows that still meet a set's condition. Its filter is not evaluated again.
    pub fn again(renderer: &Renderer<'_>, id: SetId) -> Self {
        let set = &renderer.plan.sets[id];
        if !set.filtered || !renderer.goes_by_keys(&Condition::Within(id)) {
            return Self::first(renderer, id);
        }
        let outputs = Outputs::new(renderer, id);
        let condition = Condition::all([Condition::Within(id), set.condition.clone()]);
        let statements = renderer.in_batches(&condition, |renderer| {
            outputs.select(renderer, id, renderer.condition(&condition))
        });
        outputs.fetch(id, statements)
    }

    /// The rows that meet `test` by these keys, and that the set may take.
    pub fn lookup(renderer: &Renderer<'_>, id: SetId, test: &Condition, keys: &KeySet) -> Self {
        let (outputs, guard) = (Outputs::new(renderer, id), renderer.plan.sets[id].guard());
        let statement = |batch: &Renderer<'_>| {
            outputs.select(batch, id, all([batch.condition(test), renderer.condition(guard)]))
        };
        let statements = renderer.for_keys(test, keys, guard, statement);
        outputs.fetch(id, statements)
    }

    /// Every key that a set's reference to itself leads to from these, as one projection.
    pub fn walk(
        renderer: &Renderer<'_>,
        id: SetId,
        test: &Condition,
        keys: &KeySet,
    ) -> Option<Self> {
        // With many keys at a time, lookups already take few round trips for their rows.
        let start = Renderer { reach: Reach::Keys(Some((test, keys))), ..*renderer };
        let query = (keys.len() <= 10_000).then(|| renderer.chain(id, test, &start))??;
        Some(Self {
            set: id,
            statements: [query.sql].into(),
            positions: vec![(0..query.columns.len()).collect()],
            columns: query.columns,
            keys: vec![KeySet::default()],
            candidates: None,
        })
    }

    pub fn next_query(&mut self) -> Option<Query> {
        self.statements.pop_front().map(|sql| Query::new(sql, self.columns.clone()))
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn feed(&mut self, rows: &Rows) {
        match &mut self.candidates {
            Some((_, candidates)) => candidates.push(rows.clone()),
            None => self.keep(rows, 0..rows.len()),
        }
    }

    fn keep(&mut self, rows: &Rows, chosen: impl Iterator<Item = usize>) {
        let mut key = Vec::new();
        for row in chosen {
            for (keys, positions) in self.keys.iter_mut().zip(&self.positions) {
                key.clear();
                key.extend(positions.iter().map(|&column| rows.get(row, column)));
                keys.insert(&key);
            }
        }
    }

    /// The keys of each projection.
    pub fn finish(mut self, plan: &Plan) -> Vec<KeySet> {
        let Some((identity, batches)) = self.candidates.take() else { return self.keys };
        let settings = &plan.settings.tables[plan.sets[self.set].table];
        let hasher = SipHasher13::new_with_keys(plan.spec().seed, 0);
        let mut drawn = Vec::new();
        for (batch, rows) in batches.iter().enumerate() {
            for row in 0..rows.len() {
                let key: Vec<Value<'_>> =
                    self.positions[identity].iter().map(|&column| rows.get(row, column)).collect();
                drawn.push((hasher.hash(&encode(&key)), batch, row));
            }
        }
        // The margin keeps a share such as 7% of 100 from rounding up to 8.
        let share = drawn.len() as f64 * settings.percent.unwrap_or(100.0) / 100.0;
        drawn.sort_unstable();
        drawn.truncate((share * (1.0 - 1e-12)).ceil() as usize);
        drawn.sort_unstable_by_key(|&(_, batch, row)| (batch, row));
        for &(_, batch, row) in
            drawn.iter().take(settings.limit.map_or(usize::MAX, |limit| limit as usize))
        {
            self.keep(&batches[batch], std::iter::once(row));
        }
        self.keys
    }
}
