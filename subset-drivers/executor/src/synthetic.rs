//! `generate`: a copy whose source makes its rows up.

use std::{collections::HashMap, fmt, sync::Arc, time::Instant};

use futures::{StreamExt, stream};
use subset_core::{
    Definition, Dialect, Query, Rows, Schema, Spec, Table, TableName, synthetic::Generator,
};

use crate::{
    CopyOptions, Database, Error, Failure, Report, Result, copy,
    driver::{Batch, Identity, Read, Session, Source, Stream, Target, async_trait},
};

/// Fills the existing tables of `target` with `rows` synthetic rows each, or as the spec's
/// `generate` settings say. The same schema, spec and number give the same rows.
///
/// The rows load as those of a [`copy`] do, and `options` mean what they mean there.
///
/// # Errors
///
/// Those of [`copy`], with the target as it was. A constraint that the rows break is named.
///
/// # Cancellation
///
/// As [`copy`].
pub async fn generate(
    target: &dyn Database,
    rows: u64,
    spec: &Spec,
    options: &CopyOptions,
) -> Result<Report> {
    let started = Instant::now();
    let existing = async {
        let session = target.target().await?;
        if session.dialect().is_none() {
            let remedy = "generate into a database, such as sqlite:rows.db, and copy that";
            return Err(Error::unsupported("files have no schema to fill", remedy));
        }
        session.schema().await
    };
    let schema = options.cancellation.unless_cancelled(existing).await?;
    if schema.tables.is_empty() {
        let problem = format!("{} has no tables to fill", target.describe());
        return Err(Error::unsupported(problem, "create them first"));
    }
    let source = Synthetic::new(schema, spec, rows)?;
    let mut whole = Spec::new().triggers(spec.triggers);
    whole.max_rows = spec.max_rows;
    let mut report = copy(&source, target, &whole, options).await.map_err(with_remedy)?;
    report.tables.iter_mut().for_each(|table| table.reason = "generated".to_owned());
    report.advice = source.0.generator.advice();
    Ok(Report { seconds: started.elapsed().as_secs_f64(), ..report })
}

fn with_remedy(error: Error) -> Error {
    const REMEDY: &str = "give the columns that it reads `values` under [generate.TABLE] in a spec";
    match error {
        Error::Database {
            action,
            failure: failure @ (Failure::Check | Failure::Data | Failure::Unique),
            message,
        } => Error::database(action, failure, format!("{message}; {REMEDY}")),
        other => other,
    }
}

#[derive(Clone)]
struct Synthetic(Arc<Tables>);

struct Tables {
    generator: Generator,
    /// The tables that get rows, with the columns that get values.
    schema: Schema,
    /// Their positions in the generator.
    positions: HashMap<TableName, usize>,
}

impl Synthetic {
    fn new(mut schema: Schema, spec: &Spec, rows: u64) -> Result<Self> {
        let generator = Generator::new(&schema, spec, rows)?;
        let mut positions = HashMap::new();
        schema.references.clear();
        for (position, whole) in std::mem::take(&mut schema.tables).into_iter().enumerate() {
            let mut table = Table::new(whole.name);
            table.columns = generator.columns(position);
            table.estimated_rows = Some(generator.rows(position));
            if !table.columns.is_empty() {
                positions.insert(table.name.clone(), position);
                schema.tables.push(table);
            }
        }
        Ok(Self(Arc::new(Tables { generator, schema, positions })))
    }
}

impl fmt::Debug for Synthetic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.describe())
    }
}

fn only_read() -> Error {
    Error::unsupported("generated rows can only be read whole", "load them into a database first")
}

#[async_trait]
impl Database for Synthetic {
    fn describe(&self) -> String {
        "generated rows".to_owned()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        Ok(Box::new(self.clone()))
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Err(only_read())
    }
}

#[async_trait]
impl Session for Synthetic {
    fn dialect(&self) -> Option<Dialect> {
        None
    }

    async fn identity(&self) -> Result<Identity> {
        Ok(Identity::new(self.describe()))
    }

    async fn schema(&self) -> Result<Schema> {
        Ok(self.0.schema.clone())
    }

    fn query(&self, _: Query) -> Stream<'_, Rows> {
        stream::iter([Err(only_read())]).boxed()
    }
}

#[async_trait]
impl Source for Synthetic {
    async fn check_readable(&self, _: &[TableName]) -> Result<()> {
        Ok(())
    }

    async fn definition(&self, _: &[TableName]) -> Result<Option<Definition>> {
        Ok(None)
    }

    fn readers(&self) -> usize {
        usize::MAX
    }

    fn read(&self, read: Read) -> Stream<'_, Batch> {
        let Tables { generator, positions, .. } = &*self.0;
        let table = positions[&read.table];
        let made = generator.columns(table);
        let wanted = read.columns.iter();
        let wanted: Vec<_> =
            wanted.filter_map(|column| made.iter().position(|it| it.name == column.name)).collect();
        let mut remaining = 0..generator.rows(table);
        let batches = std::iter::from_fn(move || {
            (!remaining.is_empty()).then(|| {
                let rows = generator.batch(table, &mut remaining)?;
                let is_whole = wanted.iter().copied().eq(0..made.len());
                Ok(Batch::Rows(if is_whole { rows } else { rows.select(0..rows.len(), &wanted) }))
            })
        });
        stream::iter(batches).boxed()
    }
}
