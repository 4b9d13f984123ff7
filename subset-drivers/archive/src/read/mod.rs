//! An archive as a source.

mod batches;
mod cell;
mod lines;
mod node;
mod object;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use futures::{FutureExt, StreamExt, stream};
use lines::Lines;
use object::Keys;
pub(crate) use object::without_position;
use subset_core::{
    Column, Definition, Dialect, Kind, Phase, Query, Rows, Schema, Statement, Table, TableName,
    convert::translate,
};
use subset_executor::{
    Error, Result,
    driver::{Batch, Identity, Read, Session, Source, Stream},
};
use tokio::sync::mpsc;

use crate::{
    blocking,
    contents::{Contents, open_text},
    file_name, manifest,
    store::{Listing, Store, fault},
};

/// More keys than any engine has columns: the file is not a table.
const MOST_KEYS: usize = 32_767;

pub(crate) struct ArchiveSource(Arc<Snapshot>);

struct Snapshot {
    store: Arc<dyn Store>,
    listing: Listing,
    schema: Schema,
    definition: Option<Definition>,
    files: HashMap<TableName, DataFile>,
}

/// One table's file.
#[derive(Default)]
struct DataFile {
    path: String,
    /// Every key that its rows may have.
    keys: Vec<String>,
    verbatim: Vec<String>,
    /// For a file that no manifest describes, the place where each key first appears.
    origins: Option<Vec<String>>,
}

impl ArchiveSource {
    pub(crate) fn open(store: Arc<dyn Store>) -> Result<Self> {
        let contents = Contents::read(&*store)?;
        let refuse =
            |path: &str, problem: String| Error::File { place: store.place(path), problem };
        let mut unlisted = contents.table_files();
        if let Some([first, second, ..]) =
            unlisted.values().map(Vec::as_slice).find(|paths| paths.len() > 1)
        {
            return Err(refuse(
                first,
                format!("{second} holds the same table; remove one of the two"),
            ));
        }
        let mut files = HashMap::new();
        let (mut schema, mut definition) = (Schema::new(), None);
        if let Some(manifest) = &contents.manifest {
            (schema, definition) = (manifest.schema.clone(), manifest.definition.clone());
            let entries: HashMap<_, _> =
                manifest.files.iter().map(|entry| (&entry.table, entry)).collect();
            for table in &schema.tables {
                let entry = entries.get(&table.name).ok_or_else(|| {
                    refuse(
                        manifest::NAME,
                        format!("\"files\" has no entry for {}; add one", table.name),
                    )
                })?;
                let paths =
                    file_name::split(&entry.file).and_then(|(stem, _)| unlisted.remove(stem));
                let paths = paths.ok_or_else(|| {
                    let problem = format!(
                        "the file {:?} of {} is not in the archive; restore it, or create it empty for a table with no rows",
                        entry.file, table.name
                    );
                    refuse(manifest::NAME, problem)
                })?;
                let keys = table.columns.iter().map(|column| column.name.clone()).collect();
                let file = DataFile {
                    path: paths[0].to_owned(),
                    keys,
                    verbatim: entry.verbatim.clone(),
                    origins: None,
                };
                files.insert(table.name.clone(), file);
            }
        } else if unlisted.is_empty() {
            return Err(refuse(
                "",
                "there is no archive here: no manifest.json, and no .jsonl or .ndjson file"
                    .to_owned(),
            ));
        }
        for (stem, paths) in unlisted {
            let mut table = Table::new(file_name::table(stem));
            table.name.schema = table.name.schema.or_else(|| schema.default_schema.clone());
            let file = scan(&*store, &contents.listing, paths[0])?;
            table.columns =
                file.keys.iter().map(|key| Column::new(key, Kind::Any).nullable()).collect();
            if let Some(other) = files.insert(table.name.clone(), file) {
                return Err(refuse(
                    paths[0],
                    format!("{} holds the same table; remove one of the two", other.path),
                ));
            }
            if let Some(definition) = &mut definition {
                let added = translate(&Schema::new().table(table.clone()), definition.dialect);
                definition.statements.extend(added.definition.statements);
                definition.statements.sort_by_key(|statement| statement.phase);
            }
            schema.tables.push(table);
        }
        schema.tables.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(Self(Arc::new(Snapshot { store, listing: contents.listing, schema, definition, files })))
    }
}

fn open_lines(store: &dyn Store, listing: &Listing, path: &str) -> Result<Lines> {
    Ok(Lines::new(open_text(store, listing, path).map_err(fault(store, path))?, store.place(path)))
}

/// Finds the columns of a file that no manifest describes: every key of any row.
fn scan(store: &dyn Store, listing: &Listing, path: &str) -> Result<DataFile> {
    let mut lines = open_lines(store, listing, path)?;
    let (mut keys, mut members, mut origins) = (Keys::default(), Vec::new(), Vec::new());
    while let Some(line) = lines.next_row(&mut members)? {
        keys.match_row(&line, &members, |offset, _| {
            origins.push(line.place(offset));
            if origins.len() > MOST_KEYS {
                return Err(line
                    .error(offset, format!("the file has more than {MOST_KEYS} different keys")));
            }
            Ok(())
        })?;
    }
    Ok(DataFile {
        path: path.to_owned(),
        keys: keys.into_names(),
        verbatim: Vec::new(),
        origins: Some(origins),
    })
}

impl Snapshot {
    fn file(&self, table: &TableName) -> Result<&DataFile> {
        self.files.get(table).ok_or_else(|| {
            subset_core::Error::UnknownTable { name: table.to_string(), nearest: None }.into()
        })
    }
}

#[async_trait]
impl Session for ArchiveSource {
    fn dialect(&self) -> Option<Dialect> {
        None
    }

    async fn identity(&self) -> Result<Identity> {
        Ok(Identity::new(self.0.store.identity()))
    }

    async fn schema(&self) -> Result<Schema> {
        Ok(self.0.schema.clone())
    }

    fn query(&self, _: Query) -> Stream<'_, Rows> {
        crate::no_sql()
    }
}

#[async_trait]
impl Source for ArchiveSource {
    async fn check_readable(&self, tables: &[TableName]) -> Result<()> {
        tables.iter().try_for_each(|table| self.0.file(table).map(drop))
    }

    async fn definition(&self, tables: &[TableName]) -> Result<Option<Definition>> {
        let wanted: HashSet<_> = tables.iter().collect();
        let leaving: Vec<_> = (self.0.schema.references.iter())
            .filter(|reference| {
                wanted.contains(&reference.child) && !wanted.contains(&reference.parent)
            })
            .collect();
        let leaves = |statement: &Statement| {
            statement.phase == Phase::References
                && leaving.iter().any(|reference| {
                    statement.table.as_ref() == Some(&reference.child)
                        && reference
                            .name
                            .as_ref()
                            .is_some_and(|name| statement.name.ends_with(name))
                })
        };
        let mut definition = self.0.definition.clone();
        if let Some(definition) = &mut definition {
            definition.statements.retain(|statement| {
                statement.table.as_ref().is_none_or(|table| wanted.contains(table))
                    && !leaves(statement)
            });
        }
        Ok(definition)
    }

    fn origin(&self, table: &TableName, column: Option<&str>) -> Option<String> {
        let file = self.0.files.get(table)?;
        let position = file.keys.iter().position(|key| Some(&**key) == column);
        let origin = file
            .origins
            .as_ref()
            .zip(position)
            .map(|(origins, position)| origins[position].clone());
        Some(origin.unwrap_or_else(|| self.0.store.place(&file.path)))
    }

    fn readers(&self) -> usize {
        4
    }

    fn read(&self, read: Read) -> Stream<'_, Batch> {
        let snapshot = self.0.clone();
        let (sender, mut receiver) = mpsc::channel(2);
        let reading = blocking(move || {
            let file = snapshot.file(&read.table)?;
            let open = || open_lines(&*snapshot.store, &snapshot.listing, &file.path);
            batches::read(open, file, &read, snapshot.schema.dialect, |rows| {
                sender.blocking_send(rows).is_ok()
            })
        });
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context))
            .map(|rows| Ok(Batch::Rows(rows)));
        let failure = reading.into_stream().filter_map(|result| async { result.err().map(Err) });
        stream::select(batches, failure).boxed()
    }
}
