//! Works out from a schema and a spec where each generated value comes from.

use std::collections::{HashMap, HashSet};

use super::{
    Maker, Values,
    domain::Domain,
    joins::Classes,
    keys::{self, Choice, Order},
    rules::{self, Rule},
};
use crate::{
    Dialect, Error, Kind, Reference, Result, Schema, Spec, TableRows,
    plan::Settings,
    schema::links::{ColumnId, Links},
};

/// The most rows of one table: far above real use, and within what every domain counts.
const MOST_ROWS: u64 = 1_000_000_000;

pub(super) struct Design {
    pub schema: Schema,
    pub engine: Dialect,
    pub rows: Vec<u64>,
    /// Whether the spec gives each table's number of rows.
    is_exact: Vec<bool>,
    pub given: HashMap<ColumnId, Domain>,
    /// The references whose parents are generated.
    pub references: Vec<Reference>,
    pub links: Links,
    /// For each table, those of the references in which it is the child.
    pub upward: Vec<Vec<usize>>,
    pub classes: Classes,
    /// One for each class.
    pub domains: Vec<Domain>,
    /// For each table, a choice for each column and then one for each of its references.
    pub choices: Vec<Vec<Choice>>,
    /// By knot.
    pub periods: HashMap<usize, u64>,
    /// For each table that gets fewer rows than asked, the key that limits it.
    pub limits: Vec<Option<String>>,
}

impl Design {
    pub fn new(schema: &Schema, spec: &Spec, rows: u64) -> Result<Self> {
        let settings = Settings::new(schema, spec)?;
        let schema = settings.schema.clone();
        let engine = schema.dialect.unwrap_or(Dialect::Sqlite);
        let mut counts: Vec<_> = (0..schema.tables.len())
            .map(|table| settings.is_fixed(table, TableRows::None).then_some(0))
            .collect();
        let mut wanted = HashMap::new();
        // Patterns come first, so that a table's own entry replaces what they say.
        let mut entries: Vec<_> = spec.generate.iter().collect();
        entries.sort_by_key(|(name, _)| schema.position(name).is_ok());
        for (name, entry) in entries {
            let tables = schema.matching(name)?;
            for &table in tables.iter().filter(|&&table| !settings.is_fixed(table, TableRows::None))
            {
                counts[table] = entry.rows.or(counts[table]);
            }
            for (column, values) in &entry.values {
                wanted.extend(
                    schema.columns_named(&tables, column)?.into_iter().map(|id| (id, values)),
                );
            }
        }
        let is_exact = counts.iter().map(Option::is_some).collect();
        let rows: Vec<_> = counts.into_iter().map(|count| count.unwrap_or(rows)).collect();
        if let Some(table) = rows.iter().position(|&count| count > MOST_ROWS) {
            let problem = format!("at most {MOST_ROWS} rows are generated for one table");
            return Err(Error::conflict(&schema.tables[table].name, problem, "ask for fewer"));
        }

        let columns: Vec<_> = (schema.tables.iter().enumerate())
            .filter(|(position, _)| rows[*position] > 0)
            .flat_map(|(position, table)| (0..table.columns.len()).map(move |at| (position, at)))
            .collect();
        let mut given = HashMap::new();
        for (&id, values) in columns.iter().filter_map(|id| Some((id, *wanted.get(id)?))) {
            let column = schema.column_at(id);
            let domain = match values {
                Values::Made(Maker::Default) => Ok(Domain::Default),
                _ if !column.is_writable() => Err("the engine computes the column".to_owned()),
                _ => Domain::given(values, column, engine),
            };
            let unfit = |problem| {
                let problem = format!("its `values` do not suit it: {problem}");
                Error::conflict(schema.column_name(id), problem, "give others")
            };
            given.insert(id, domain.map_err(unfit)?);
        }
        let references = follow(&schema, &rows, &mut given)?;
        let links = Links::new(&schema, &references)?;
        let mut upward = vec![Vec::new(); rows.len()];
        links.pairs.iter().enumerate().for_each(|(id, pairs)| upward[pairs[0].0.0].push(id));
        let mut design = Self {
            classes: Classes::new(&columns, &links),
            limits: vec![None; rows.len()],
            domains: Vec::new(),
            choices: Vec::new(),
            periods: HashMap::new(),
            schema,
            engine,
            rows,
            is_exact,
            given,
            references,
            links,
            upward,
        };
        let rules: Vec<_> =
            design.schema.tables.iter().map(|table| rules::of_table(table, engine)).collect();
        let domains = design.classes.members.iter().map(|members| design.domain(members, &rules));
        design.domains = domains.collect::<Result<_>>()?;
        while !design.settle_keys()? {}
        Ok(design)
    }

    /// The values that every column of a class accepts.
    fn domain(&self, members: &[ColumnId], rules: &[Vec<Vec<Rule>>]) -> Result<Domain> {
        let schema = &self.schema;
        // A text column that is joined to numbers takes those.
        let is_text =
            |id: &ColumnId| matches!(schema.column_at(*id).kind, Kind::Text { .. } | Kind::Any);
        let first = members.iter().copied().min_by_key(is_text).unwrap_or_default();
        let (table, column) = (&schema.tables[first.0], schema.column_at(first));
        let fail = |problem: &str| {
            let remedy = format!("give its values under [generate.\"{}\".values]", table.name);
            Error::conflict(schema.column_name(first), problem, remedy)
        };
        let own_rules = &rules[first.0][first.1];
        let may_be_null =
            members.len() == 1 && column.nullable && !own_rules.contains(&Rule::NotNull);
        let given = members.iter().find_map(|id| self.given.get(id));
        let mut domain = match given.cloned().or_else(|| Domain::of(table, column, self.engine)) {
            _ if members.iter().any(|&id| !schema.column_at(id).is_writable()) => Domain::Default,
            _ if given.is_none() && may_be_null && own_rules.contains(&Rule::Unknown) => {
                Domain::Null
            }
            Some(domain) => domain,
            None if may_be_null => Domain::Null,
            None if column.default.is_some() => Domain::Default,
            None => return Err(fail("no value of its type can be made up")),
        };
        if members.len() > 1 && matches!(domain, Domain::Default | Domain::Null) {
            return Err(fail("it is part of a reference, so it needs values that are known"));
        }
        for &id in members {
            let column = schema.column_at(id);
            if let Kind::Text { length: Some(most) } | Kind::Binary { length: Some(most) } =
                column.kind
            {
                domain.shorten(most);
            }
            if let Some(prefix) = rules::unique_prefix(&schema.tables[id.0], column) {
                domain.shorten(prefix);
            }
            for rule in rules[id.0][id.1].iter().filter(|_| given.is_none()) {
                domain.obey(rule, column, self.engine);
            }
        }
        match domain.size() {
            0 => Err(fail("its type, its checks and its `values` leave no value to choose")),
            _ => Ok(domain),
        }
    }

    pub fn domain_of(&self, id: ColumnId) -> &Domain {
        &self.domains[self.classes.of(id)]
    }

    /// Orders every table's choices. Says `false` if a table had to shrink, which may limit others.
    fn settle_keys(&mut self) -> Result<bool> {
        self.periods.clear();
        for &(_, parent) in self.links.pairs.iter().flatten() {
            if let Some(knot) = self.classes.knot(parent) {
                let most = self.rows[parent.0].min(self.domain_of(parent).size());
                self.periods.entry(knot).and_modify(|it| *it = most.min(*it)).or_insert(most);
            }
        }
        self.choices.clear();
        let mut is_settled = true;
        for position in 0..self.rows.len() {
            let (table, rows) = (&self.schema.tables[position], self.rows[position]);
            if rows == 0 {
                self.choices.push(Vec::new());
                continue;
            }
            let mut choices = self.choices_of(position);
            let all =
                table.unique_keys().chain(rules::prefix_keys(table).map(|it| &it.columns[..]));
            let unique: Vec<_> = all.filter(|key| self.is_ours(position, key)).collect();
            let keys: Vec<_> = unique.iter().map(|key| self.within(position, key)).collect();
            if let Err((key, most)) = keys::settle(&mut choices, &keys, rows) {
                let limit =
                    format!("its unique key ({}) has room for {most}", unique[key].join(", "));
                if self.is_exact[position] {
                    let problem = format!("it is to get {rows} rows, and {limit}");
                    let remedy = "ask for fewer, or give that key more values or parents";
                    return Err(Error::conflict(&table.name, problem, remedy));
                }
                (self.rows[position], self.limits[position]) = (most, Some(limit));
                is_settled = false;
            }
            for check in table.checks.iter().filter(|check| check.is_uniqueness()) {
                for choice in self.within(position, &check.columns) {
                    choices[choice].tell_rows_apart(rows);
                }
            }
            self.choices.push(choices);
        }
        Ok(is_settled)
    }

    fn choices_of(&self, table: usize) -> Vec<Choice> {
        let of_column = |column| {
            let mut choice = Choice::among(self.domain_of((table, column)).size());
            if self.classes.knot((table, column)).is_some() {
                choice.order = Order::Digit(1);
            }
            choice
        };
        let of_reference = |&reference: &usize| {
            let pairs = &self.links.pairs[reference];
            let tied = || pairs.iter().filter_map(|&(_, it)| Some((it, self.classes.knot(it)?)));
            let period = tied().next().map_or(1, |(_, knot)| self.periods[&knot]);
            // A tied column that refers to nothing has new values after the first period.
            let repeats = tied().all(|(parent, _)| !self.links.parents(parent).is_empty());
            // A key of tied columns alone holds one period, whatever it refers to in turn.
            let is_tied =
                |name: &String| tied().any(|it| self.schema.column_at(it.0).name == *name);
            let parent = pairs[0].1.0;
            let is_bounded =
                self.schema.tables[parent].unique_keys().any(|key| key.iter().all(is_tied));
            let reach = if repeats && !is_bounded { self.rows[parent].max(period) } else { period };
            Choice { size: reach / period, period, reach, order: Order::Random }
        };
        let columns = (0..self.schema.tables[table].columns.len()).map(of_column);
        columns.chain(self.upward[table].iter().map(of_reference)).collect()
    }

    /// Whether it is up to the generator to keep a key unique, and not to NULLs or the engine.
    fn is_ours(&self, position: usize, key: &[String]) -> bool {
        let table = &self.schema.tables[position];
        let nulls_collide = table.indexes.iter().any(|it| it.nulls_collide && it.columns == key);
        let mut columns = table.columns.iter().enumerate().filter(|(_, it)| key.contains(&it.name));
        columns.all(|(column, _)| match self.domain_of((position, column)) {
            Domain::Default => false,
            Domain::Null => nulls_collide,
            _ => true,
        })
    }

    /// The choices whose outcome can be told from these columns.
    fn within(&self, position: usize, key: &[String]) -> Vec<usize> {
        let columns = &self.schema.tables[position].columns;
        let own = (0..columns.len()).filter(|&column| {
            key.contains(&columns[column].name) && self.links.parents((position, column)).is_empty()
        });
        let shows_parent = |&reference: &usize| {
            let Reference { columns, parent_columns, .. } = &self.references[reference];
            let shown = columns.iter().zip(parent_columns).filter(|(own, _)| key.contains(own));
            let shown: Vec<_> = shown.map(|(_, theirs)| theirs).collect();
            let parent = &self.schema.tables[self.links.pairs[reference][0].1.0];
            parent.unique_keys().any(|unique| unique.iter().all(|name| shown.contains(&name)))
        };
        let references = self.upward[position].iter().zip(columns.len()..);
        own.chain(references.filter(|(id, _)| shows_parent(id)).map(|(_, choice)| choice)).collect()
    }
}

/// The references to fill from generated parents. Any other is NULL, or has the spec's values.
fn follow(
    schema: &Schema,
    rows: &[u64],
    given: &mut HashMap<ColumnId, Domain>,
) -> Result<Vec<Reference>> {
    let links = Links::new(schema, &schema.references)?;
    let all = schema.references.iter().zip(&links.pairs).filter(|(_, it)| rows[it[0].0.0] > 0);
    let (followed, others): (Vec<_>, Vec<_>) = all.partition(|(_, pairs)| {
        rows[pairs[0].1.0] > 0
            && !pairs.iter().any(|it| matches!(given.get(&it.0), Some(Domain::Null)))
    });
    let filled: HashSet<_> = followed.iter().flat_map(|(_, it)| *it).map(|pair| pair.0).collect();
    if let Some(&id) = filled.iter().filter(|id| given.contains_key(id)).min() {
        return Err(Error::conflict(
            schema.column_name(id),
            "it takes its values from generated rows that it refers to",
            "give the `values` to the parent's column, or give the parent rows = 0",
        ));
    }
    for (reference, pairs) in others {
        let mut columns =
            pairs.iter().map(|pair| pair.0).filter(|id| !filled.contains(id)).peekable();
        if pairs.iter().any(|pair| given.contains_key(&pair.0)) && columns.peek().is_some() {
            continue;
        }
        let spare: Vec<_> = columns.filter(|&id| schema.column_at(id).nullable).collect();
        if spare.is_empty() {
            return Err(Error::conflict(
                reference,
                "it is required, and no rows are generated for its parent",
                "list keys that the parent has as the column's `values`, or give the child rows = 0",
            ));
        }
        given.extend(spare.into_iter().map(|id| (id, Domain::Null)));
    }
    Ok(followed.into_iter().map(|(reference, _)| reference.clone()).collect())
}
