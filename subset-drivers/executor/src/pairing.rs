//! Pairs a source's tables and columns with a target's, and converts values between the two.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use subset_core::{
    Column, Dialect, Generation, Rows, Schema, Table, TableName,
    convert::{admit, compatible},
};

use crate::{
    Error, Result,
    driver::{Omissions, Source},
};

/// Where a source's table goes.
#[derive(Clone, Debug)]
pub(crate) enum Destination {
    /// The target's table at this position.
    Existing(usize),
    /// The target has no such table. It would have this name.
    Missing(TableName),
}

/// The destination of each table of `from`, in a target of this `engine` that has the tables of `to`.
pub(crate) fn pair_tables(
    source: &dyn Source,
    from: &Schema,
    to: &Schema,
    engine: Option<Dialect>,
) -> Result<Vec<Destination>> {
    let Some(engine) = engine else {
        return Ok(from
            .tables
            .iter()
            .map(|table| Destination::Missing(table.name.clone()))
            .collect());
    };
    let same_engine = from.dialect == Some(engine);
    let mut namesakes: HashMap<_, usize> = HashMap::new();
    from.tables
        .iter()
        .for_each(|table| *namesakes.entry(table.name.name.to_lowercase()).or_default() += 1);
    let rename = |name: &TableName| match &name.schema {
        _ if same_engine => name.clone(),
        Some(schema) if name.schema != from.default_schema && engine.has_schemas() => {
            TableName::qualified(schema, &name.name)
        }
        Some(schema)
            if name.schema != from.default_schema && namesakes[&name.name.to_lowercase()] > 1 =>
        {
            TableName::bare(format!("{schema}_{}", name.name))
        }
        _ => TableName { schema: to.default_schema.clone(), name: name.name.clone() },
    };
    let folded = |name: &TableName| name.to_string().to_lowercase();
    let exact: HashMap<_, _> = to.tables.iter().map(|table| &table.name).zip(0..).collect();
    let mut alike: HashMap<_, Vec<usize>> = HashMap::new();
    to.tables
        .iter()
        .enumerate()
        .for_each(|(position, table)| alike.entry(folded(&table.name)).or_default().push(position));

    let mut taken = HashMap::new();
    let mut destinations = Vec::new();
    for table in &from.tables {
        let name = rename(&table.name);
        let by_case = alike
            .get(&folded(&name))
            .filter(|found| found.len() == 1 && !(same_engine && engine.tells_case_apart()));
        let destination = match exact.get(&name).or(by_case.map(|found| &found[0])) {
            Some(&position) => Destination::Existing(position),
            // Files with no types cannot make a table, and may leave out its schema.
            None if is_untyped(source, from, table) => {
                let found = to
                    .find(&table.name.to_string())
                    .map_err(|error| in_file(source, table, None, needs_table(error)))?;
                Destination::Existing(exact[&found.name])
            }
            None => Destination::Missing(name),
        };
        let place = match &destination {
            Destination::Existing(position) => to.tables[*position].name.to_string(),
            Destination::Missing(name) if engine.tells_case_apart() || same_engine => {
                name.to_string()
            }
            Destination::Missing(name) => folded(name),
        };
        if let Some(other) = taken.insert(place.clone(), &table.name) {
            let problem =
                format!("{other} and {} would both go to the target's table {place}", table.name);
            return Err(Error::unsupported(problem, "copy them in separate runs, or rename one"));
        }
        destinations.push(destination);
    }
    Ok(destinations)
}

/// Whether a table of `schema` is a file in a folder with no manifest.
pub(crate) fn is_untyped(source: &dyn Source, schema: &Schema, table: &Table) -> bool {
    schema.dialect.is_none() && source.origin(&table.name, None).is_some()
}

fn needs_table(error: subset_core::Error) -> Error {
    match error {
        subset_core::Error::UnknownTable { name, nearest: None } => Error::unsupported(
            format!(
                "the target has no table {name}, and a folder with no manifest loads only into existing tables"
            ),
            "load it into a database that has the table, or leave the file out with rows = \"none\"",
        ),
        other => other.into(),
    }
}

/// Whether an insert must give the column a value.
pub(crate) fn needs_value(column: &Column) -> bool {
    !column.nullable
        && column.default.is_none()
        && column.sequence.is_none()
        && column.generation == Generation::None
}

/// Puts the place in a source's files before an error about one of its names.
fn in_file(source: &dyn Source, table: &Table, column: Option<&str>, error: Error) -> Error {
    match source.origin(&table.name, column) {
        Some(place) => Error::File { place, problem: error.to_string() },
        None => error,
    }
}

/// The columns that carry one table's rows: the source's and the target's, in one order.
#[derive(Clone, Debug)]
pub(crate) struct ColumnPairs {
    pub table: TableName,
    pub source: Arc<[Column]>,
    pub target: Arc<[Column]>,
    pub engine: Option<Dialect>,
    /// For each pair, whether the runner must convert or check its values.
    pub converted: Vec<bool>,
    pub omissions: Omissions,
    /// The pairs by which an error names a row.
    key: Vec<usize>,
}

impl ColumnPairs {
    /// `origin` is the engine of the source's types.
    pub fn new(
        source: &dyn Source,
        origin: Option<Dialect>,
        from: &Table,
        to: &Table,
        engine: Option<Dialect>,
    ) -> Result<Self> {
        let mut pairs = Vec::new();
        let mut filled = HashSet::new();
        for own in &from.columns {
            let fail = |problem: String| {
                in_file(
                    source,
                    from,
                    Some(&own.name),
                    Error::Column { table: to.name.clone(), column: own.name.clone(), problem },
                )
            };
            let theirs = match to.find(&own.name) {
                Ok(theirs) => theirs,
                Err(_) if !own.is_writable() => continue,
                Err(subset_core::Error::UnknownColumn { nearest: Some(nearest), .. })
                    if from.find(&nearest).is_err() =>
                {
                    return Err(fail(format!(
                        "it is missing (the nearest name is {nearest}); add or rename it, so that no value is lost"
                    )));
                }
                Err(_) => {
                    return Err(fail("it is missing; add it, so that no value is lost".to_owned()));
                }
            };
            // A target with no engine keeps computed values, for an engine that cannot compute them.
            if !theirs.is_writable() && engine.is_some() {
                if own.is_writable() && origin.is_some() {
                    return Err(fail("it is generated, so it cannot hold the source's values; make it a plain column".to_owned()));
                }
                continue;
            }
            if !filled.insert(&theirs.name) {
                return Err(fail(
                    "two of the source's columns differ from it only in letter case; rename one"
                        .to_owned(),
                ));
            }
            if engine != Some(Dialect::Sqlite)
                && origin != Some(Dialect::Sqlite)
                && !compatible(&own.kind, &theirs.kind)
            {
                return Err(fail(format!(
                    "its type {} cannot hold the source's {}; change its type",
                    type_of(theirs),
                    type_of(own)
                )));
            }
            pairs.push((own.clone(), theirs.clone()));
        }
        let converts = |(own, theirs): &(Column, Column)| {
            let same = origin == engine
                && own.kind == theirs.kind
                && own.type_name == theirs.type_name
                && (theirs.nullable || !own.nullable);
            // A source of files converts by itself, so that its errors can name a line.
            engine.is_some() && source.dialect().is_some() && !same
        };
        let key = from
            .key()
            .unwrap_or_default()
            .iter()
            .filter_map(|name| pairs.iter().position(|(own, _)| own.name == *name))
            .collect();
        let converted = pairs.iter().map(converts).collect();
        let (own, theirs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        Ok(Self {
            table: to.name.clone(),
            source: own.into(),
            target: theirs.into(),
            engine,
            converted,
            omissions: Omissions::default(),
            key,
        })
    }

    /// Fails if an insert of these columns would leave one of the target's without a value.
    pub fn check_complete(&self, to: &Table) -> Result<()> {
        match to.columns.iter().find(|it| needs_value(it) && self.position(&it.name).is_none()) {
            Some(column) => Err(Error::Column {
                table: to.name.clone(),
                column: column.name.clone(),
                problem: "it is NOT NULL with no default, and the source has no such column; give it a default".to_owned(),
            }),
            None => Ok(()),
        }
    }

    /// The position of one of the target's columns.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.target.iter().position(|column| column.name == name)
    }

    /// Only the pairs that `wanted` accepts, and those of the source's key.
    pub fn narrowed(&self, wanted: impl Fn(usize) -> bool) -> Self {
        let kept: Vec<_> = (0..self.source.len())
            .filter(|position| wanted(*position) || self.key.contains(position))
            .collect();
        Self {
            table: self.table.clone(),
            source: kept.iter().map(|&position| self.source[position].clone()).collect(),
            target: kept.iter().map(|&position| self.target[position].clone()).collect(),
            engine: self.engine,
            converted: kept.iter().map(|&position| self.converted[position]).collect(),
            omissions: self.omissions.clone(),
            key: self
                .key
                .iter()
                .filter_map(|key| kept.iter().position(|position| position == key))
                .collect(),
        }
    }

    /// A batch of the source's as the target takes it. Columns beyond the pairs pass unchanged.
    pub fn convert(&self, rows: Rows) -> Result<Rows> {
        let mut columns = self.target.clone();
        if rows.columns().len() > columns.len() {
            columns = columns.iter().chain(&rows.columns()[columns.len()..]).cloned().collect();
        }
        let Some(engine) = self.engine.filter(|_| self.converted.contains(&true)) else {
            return Ok(rows.with_columns(columns));
        };
        let mut converted = Rows::new(columns);
        for (row, values) in rows.iter().enumerate() {
            for (position, value) in values.enumerate() {
                converted.push(match self.converted.get(position) {
                    Some(true) => {
                        admit(value, &self.source[position].kind, &self.target[position], engine)
                            .map_err(|misfit| {
                                self.misfit(&rows, row, position, misfit.to_string())
                            })?
                    }
                    _ => value,
                });
            }
        }
        Ok(converted)
    }

    fn misfit(&self, rows: &Rows, row: usize, position: usize, problem: String) -> Error {
        let parts: Vec<_> = self
            .key
            .iter()
            .map(|&key| format!("{} = {}", self.source[key].name, rows.get(row, key)))
            .collect();
        let key = if parts.is_empty() { "no key".to_owned() } else { parts.join(", ") };
        Error::Value {
            table: self.table.clone(),
            column: self.target[position].name.clone(),
            key,
            problem,
        }
    }
}

fn type_of(column: &Column) -> String {
    column.type_name.clone().unwrap_or_else(|| format!("{:?}", column.kind))
}
