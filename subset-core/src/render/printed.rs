//! A plan as SQL that a person can read and run.

use std::collections::{BTreeSet, HashSet};

use sea_query::{Cond, Expr, ExprTrait};
use serde::{Deserialize, Serialize};

use super::{Reach, Renderer, backend::raw};
use crate::{
    Choice, Dialect, HeldBack, LoadGroup, Plan, Reference, Result, Role, TableName,
    mask::MaskedColumn,
    plan::{
        condition::Condition,
        schedule::Step,
        sets::{Projection, Purpose, SetId},
    },
    select::Store,
};

/// A table's `SELECT` that needs more steps than this names them instead of repeating them, which
/// keeps a printed plan linear in its schema.
const MAX_REPEATED_STEPS: usize = 100;

/// A plan in one dialect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RenderedPlan {
    /// The dialect.
    pub dialect: Dialect,
    /// The key sets that a run fetches first, in order.
    pub steps: Vec<RenderedStep>,
    /// Each table of the run.
    pub tables: Vec<RenderedTable>,
    /// Each reference among them.
    pub references: Vec<RenderedReference>,
    /// The order of the inserts.
    pub load_order: Vec<LoadGroup>,
    /// The columns that are inserted as NULL, and the updates that follow the inserts.
    pub fills: Vec<RenderedFill>,
    /// The columns that a run masks. The SQL here returns their real values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<MaskedColumn>,
    /// See [`Plan::advice`].
    pub advice: Vec<String>,
}

/// A query for the keys of some rows. Other statements read its result by its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RenderedStep {
    /// The name of its result.
    pub name: String,
    /// The table that it reads.
    pub table: TableName,
    /// The query.
    pub sql: String,
    /// Whether it is part of a loop, which runs until no result changes.
    pub repeats: bool,
}

/// How one table is read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RenderedTable {
    /// The table.
    pub table: TableName,
    /// How its rows are chosen.
    pub choice: Choice,
    /// Why, in words.
    pub reason: String,
    /// The columns that `sql` returns: all that an insert can write.
    pub columns: Vec<String>,
    /// The `SELECT` for its rows. `None` if it gets none.
    pub sql: Option<String>,
    /// Whether `sql` runs as it stands. If not, it reads the result of a loop or of `percent`, or of
    /// over a hundred steps: run the plan with a [`Selector`](crate::Selector).
    pub self_contained: bool,
}

/// What one reference does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RenderedReference {
    /// The reference.
    pub reference: Reference,
    /// Its role.
    pub role: Role,
}

/// The update that fills in one table's held-back columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RenderedFill {
    /// The table.
    pub table: TableName,
    /// The columns that are inserted as NULL.
    pub columns: Vec<String>,
    /// The columns that find a row.
    pub key: Vec<String>,
    /// The update of one row. Its parameters are `columns`, then `key`.
    pub sql: String,
}

impl Plan {
    /// Writes the plan in a dialect. It needs no connection.
    ///
    /// # Errors
    ///
    /// If SQL text in the spec is not one expression, or a start key does not fit its column.
    pub fn render(&self, dialect: Dialect) -> Result<RenderedPlan> {
        self.text_checks(dialect)?;
        let (store, names) = (Store::new(self, dialect)?, self.set_names());
        let renderer = Renderer {
            plan: self,
            dialect,
            store: &store,
            reach: Reach::Name(&names, Default::default()),
        };

        let mut steps = Vec::new();
        // For each fetched set, its place among the steps, the sets that it reads, and whether SQL alone gives it.
        let mut fetched = vec![None; self.sets.len()];
        for step in &self.steps {
            let Step::Fetch { sets, cyclic } = step else {
                steps.iter_mut().for_each(|step: &mut RenderedStep| step.repeats = true);
                continue;
            };
            for &id in sets {
                let (set, sql) = (&self.sets[id], renderer.step(id));
                let is_drawn = set.filtered && self.settings.tables[set.table].percent.is_some();
                fetched[id] = Some((
                    steps.len(),
                    renderer.take_used(),
                    !cyclic && !is_drawn && set.purpose != Purpose::Adopted,
                ));
                steps.push(RenderedStep {
                    name: names[id].clone(),
                    table: renderer.table(set.table).name.clone(),
                    sql,
                    repeats: *cyclic,
                });
            }
        }
        let needed_steps = |used: BTreeSet<SetId>| {
            let (mut waiting, mut needed) = (Vec::from_iter(used), BTreeSet::new());
            while let Some(set) = waiting.pop() {
                let (position, reads, _) = fetched[set]
                    .as_ref()
                    .filter(|(.., is_plain)| *is_plain && needed.len() <= MAX_REPEATED_STEPS)?;
                if needed.insert(*position) {
                    waiting.extend(reads);
                }
            }
            Some(needed)
        };

        let table = |id: usize| {
            let table = renderer.table(id);
            let columns: Vec<_> = table
                .columns
                .iter()
                .filter(|column| column.is_writable())
                .map(|column| column.name.clone())
                .collect();
            let output = |name: &String| {
                renderer.named(renderer.copied_value(id, name, dialect.quote(name)), name)
            };
            let select = renderer.select(
                id,
                columns.iter().map(output),
                renderer.condition(&self.tables[id].kept.condition()),
            );
            let needed = needed_steps(renderer.take_used());
            let common = |&step: &usize| {
                format!("{} AS ({})", dialect.quote(&steps[step].name), steps[step].sql)
            };
            let with: Vec<_> = needed.iter().flatten().map(common).collect();
            let sql = if with.is_empty() {
                select
            } else {
                format!("WITH {}\n{select}", with.join(",\n     "))
            };
            let choice = self.choice(id);
            let sql = (choice != Choice::Empty).then_some(sql);
            RenderedTable {
                table: table.name.clone(),
                choice,
                reason: self.reason(id),
                columns,
                sql,
                self_contained: needed.is_some(),
            }
        };
        let tables = self.tables().map(table).collect();
        let references = self.references().map(|id| RenderedReference {
            reference: self.schema().references[id].clone(),
            role: self.role(id),
        });
        let order = self.load_order()?;
        let fills = order.held_back.into_iter().map(|held| renderer.fill(held)).collect();
        Ok(RenderedPlan {
            dialect,
            steps,
            tables,
            references: references.collect(),
            load_order: order.groups,
            fills,
            masks: self.masked_columns(self.masks()),
            advice: self.advice(),
        })
    }

    /// A name for each set that no table has, and that is short enough for every engine.
    fn set_names(&self) -> Vec<String> {
        let tables = &self.schema().tables;
        let mut taken: HashSet<_> =
            tables.iter().map(|table| table.name.name.to_lowercase()).collect();
        let name = |(id, set): (usize, &crate::plan::sets::RowSet)| {
            let table = &tables[set.table].name.name;
            let name = format!("{:?}_{}", set.purpose, &table[..table.floor_char_boundary(40)])
                .to_lowercase();
            let numbered = (id..).map(|number| format!("{name}_{number}"));
            std::iter::once(name.clone())
                .chain(numbered)
                .find(|name| taken.insert(name.clone()))
                .unwrap_or_default()
        };
        self.sets.iter().enumerate().map(name).collect()
    }
}

impl Renderer<'_> {
    fn take_used(&self) -> BTreeSet<SetId> {
        match &self.reach {
            Reach::Name(_, used) => used.take(),
            Reach::Keys(_) => BTreeSet::new(),
        }
    }

    /// Gives a computed output a name. A plain column has its own.
    pub(crate) fn named(&self, output: Expr, name: &str) -> Expr {
        match &output {
            Expr::Custom(sql) if *sql == self.dialect.quote(name) => output,
            _ => output.binary(sea_query::BinOper::As, Expr::cust(self.dialect.quote(name))),
        }
    }

    fn step(&self, id: SetId) -> String {
        let set = &self.plan.sets[id];
        let mut seen = HashSet::new();
        let columns = set.projections.iter().flat_map(|keys| {
            keys.columns.iter().map(move |column| (keys, column, output_name(keys, column)))
        });
        let outputs = columns.filter(|(.., name)| seen.insert(name.clone()));
        let outputs = outputs.map(|(keys, column, name)| {
            self.named(self.projected(keys, self.dialect.quote(column)), &name)
        });
        let mut sql = self.select(set.table, outputs, self.definition(id));
        if set.filtered {
            sql += &self.sampling(set.table);
            sql.extend(
                self.plan.settings.tables[set.table].percent.map(|percent| {
                    format!(" /* then {percent}% of these, by a hash of the key */")
                }),
            );
        }
        sql
    }

    pub(super) fn named_membership(&self, test: &Condition, name: &str, keys: &Projection) -> Cond {
        let dialect = self.dialect;
        let (relation, table) = (dialect.quote(name), test_table(self, test));
        let (own, theirs) = (format!("{}.", dialect.quote_table(&table)), format!("{relation}."));
        let mut sides: Vec<_> = match *test {
            Condition::Points(id, _) => self.join(id).sides(&own, &theirs),
            Condition::PointedAt(id, _) => self
                .join(id)
                .sides(&theirs, &own)
                .into_iter()
                .map(|(child, parent)| (parent, child))
                .collect(),
            _ => keys
                .columns
                .iter()
                .map(|column| dialect.quote(column))
                .map(|column| (format!("{own}{column}"), format!("{theirs}{column}")))
                .collect(),
        };
        for ((_, fetched), column) in sides.iter_mut().zip(&keys.columns) {
            let plain = format!("{theirs}{}", dialect.quote(column));
            *fetched = fetched.replacen(&plain, &dialect.quote(&output_name(keys, column)), 1);
        }
        if dialect == Dialect::SqlServer && sides.len() > 1 {
            let equal: Vec<_> =
                sides.iter().map(|(tested, fetched)| format!("{tested} = {fetched}")).collect();
            return raw(format!("EXISTS (SELECT 1 FROM {relation} WHERE {})", equal.join(" AND ")));
        }
        let (tested, fetched): (Vec<_>, Vec<_>) = sides
            .into_iter()
            .map(|(tested, fetched)| (tested.replacen(&own, "", 1), fetched))
            .unzip();
        let tested = if let [only] = &tested[..] {
            only.clone()
        } else {
            format!("({})", tested.join(", "))
        };
        raw(format!("{tested} IN (SELECT {} FROM {relation})", fetched.join(", ")))
    }

    fn fill(&self, held: HeldBack) -> RenderedFill {
        let dialect = self.dialect;
        let mut numbers = 1..;
        let mut equal = |columns: &[String], separator| {
            let parameter = |number: usize| match dialect {
                Dialect::Postgres => format!("${number}"),
                Dialect::SqlServer => format!("@P{number}"),
                Dialect::MySql | Dialect::Sqlite => "?".to_owned(),
            };
            let pairs: Vec<_> = columns
                .iter()
                .zip(&mut numbers)
                .map(|(column, number)| {
                    format!("{} = {}", dialect.quote(column), parameter(number))
                })
                .collect();
            pairs.join(separator)
        };
        let table = self
            .plan
            .schema()
            .get(&held.table)
            .map(|table| dialect.own_rows(table))
            .unwrap_or_default();
        let sql = format!(
            "UPDATE {table} SET {} WHERE {}",
            equal(&held.columns, ", "),
            equal(&held.key, " AND ")
        );
        RenderedFill { table: held.table, columns: held.columns, key: held.key, sql }
    }
}

/// The table whose rows a test is about.
fn test_table(renderer: &Renderer<'_>, test: &Condition) -> TableName {
    match *test {
        Condition::Points(id, _) => renderer.join(id).child.name.clone(),
        Condition::PointedAt(id, _) => renderer.join(id).parent.name.clone(),
        _ => renderer.table(test.set().map_or(0, |set| renderer.plan.sets[set].table)).name.clone(),
    }
}

fn output_name(keys: &Projection, column: &str) -> String {
    keys.when.map_or_else(
        || column.to_owned(),
        |id| format!("when_{id}_{}", &column[..column.floor_char_boundary(48)]),
    )
}
