//! An archive as a target. It shows no tables, since a run writes the whole archive anew.

mod encode;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use async_trait::async_trait;
use encode::Encoder;
use futures::TryStreamExt;
use subset_core::{Dialect, Query, Rows, Schema, TableName};
use subset_executor::{
    Error, Existing, Result,
    driver::{Batch, Identity, Input, Load, Loading, Order, Session, Stream, Target},
};
use tokio::sync::mpsc;

use crate::{
    Compression, blocking,
    contents::Contents,
    file_name::{self, Stems},
    manifest::{Manifest, TableFile},
    store::{Draft, Listing, Store, fault},
};

pub(crate) struct ArchiveTarget {
    store: Arc<dyn Store>,
    compression: Compression,
    draft: OnceLock<Arc<dyn Draft>>,
    export: Mutex<Option<Export>>,
}

/// An archive on its way.
struct Export {
    manifest: Manifest,
    /// The tables that have no file yet, each with its position in the manifest's files.
    unwritten: HashMap<TableName, usize>,
    before: Listing,
    replaced: Vec<String>,
}

fn out_of_order() -> Error {
    Error::unsupported("an archive is written whole, each table once", "use copy to write one")
}

impl ArchiveTarget {
    pub(crate) fn new(store: Arc<dyn Store>, compression: Compression) -> Self {
        Self { store, compression, draft: OnceLock::new(), export: Mutex::new(None) }
    }

    fn export(&self) -> MutexGuard<'_, Option<Export>> {
        self.export.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draft(&self) -> Result<Arc<dyn Draft>> {
        self.draft.get().cloned().ok_or_else(out_of_order)
    }

    fn manifest(&self, load: &Load) -> Manifest {
        let mut schema = load.schema.clone();
        for table in &mut schema.tables {
            // These would change an archive's text when its rows have not changed.
            table.estimated_rows = None;
        }
        let mut manifest = Manifest::new(schema, load.definition.clone());
        let mut stems = Stems::default();
        for table in &load.schema.tables {
            let stem = stems.take(&table.name, load.schema.default_schema.as_deref());
            let file = format!("{stem}.jsonl{}", self.compression.suffix());
            manifest.files.push(TableFile {
                table: table.name.clone(),
                file,
                verbatim: Vec::new(),
            });
        }
        manifest
    }

    /// Writes one table's file, encoding one batch while the next arrives.
    async fn write_table(&self, table: &TableName, mut batches: Stream<'_, Batch>) -> Result<u64> {
        let (position, name, engine) = {
            let mut export = self.export();
            let export = export.as_mut().ok_or_else(out_of_order)?;
            let position = export.unwritten.remove(table).ok_or_else(out_of_order)?;
            (position, export.manifest.files[position].file.clone(), export.manifest.schema.dialect)
        };
        let (store, draft, compression) = (self.store.clone(), self.draft()?, self.compression);
        // `None` ends the file. Without it the input failed, and the file is left unfinished.
        let (sender, mut receiver) = mpsc::channel::<Option<Rows>>(2);
        let writing = blocking(move || {
            let fault = fault(&*store, &name);
            let mut file =
                draft.create(&name).and_then(|file| compression.writer(file)).map_err(&fault)?;
            let (mut encoder, mut text) = (Encoder::new(engine), Vec::new());
            while let Some(rows) = receiver.blocking_recv().ok_or_else(out_of_order)? {
                text.clear();
                encoder
                    .encode(&rows, &mut text)
                    .map_err(|problem| Error::File { place: store.place(&name), problem })?;
                file.write_all(&text).map_err(&fault)?;
            }
            file.close().map_err(&fault)?;
            Ok(encoder.verbatim)
        });
        let feeding = async move {
            let mut count = 0;
            while let Some(batch) = batches.try_next().await? {
                count += batch.row_count();
                let rows = batch.into_rows()?;
                if sender.send(Some(rows)).await.is_err() {
                    break;
                }
            }
            // If the writer has stopped, its own error says why.
            let _ = sender.send(None).await;
            Ok::<_, Error>(count)
        };
        let (count, verbatim) = futures::join!(feeding, writing);
        let (count, mut verbatim) = (count?, verbatim?);
        verbatim.sort();
        self.export().as_mut().ok_or_else(out_of_order)?.manifest.files[position].verbatim =
            verbatim;
        Ok(count)
    }
}

/// The files that make way for the archive of `new`: those of the old manifest, and those of the same
/// tables. Any other file is not the archive's to remove.
fn replaced_files(old: &Contents, new: &Manifest) -> Vec<String> {
    fn stems(manifest: &Manifest) -> impl Iterator<Item = &str> {
        manifest
            .files
            .iter()
            .filter_map(|entry| file_name::split(&entry.file))
            .map(|(stem, _)| stem)
    }
    let listed: HashSet<_> = old.manifest.iter().flat_map(stems).collect();
    let rewritten: HashSet<_> = stems(new).map(str::to_lowercase).collect();
    let files = old.table_files().into_iter();
    let replaced =
        files.filter(|(stem, _)| listed.contains(stem) || rewritten.contains(&stem.to_lowercase()));
    replaced.flat_map(|(_, paths)| paths).map(str::to_owned).collect()
}

/// A table file that stayed would load as part of the new archive, with rows that no filter chose
/// and no mask covered.
fn refuse_strays(store: &dyn Store, old: &Contents, replaced: &[String]) -> Result<()> {
    let replaced: HashSet<_> = replaced.iter().map(String::as_str).collect();
    let files = old.table_files().into_values().flatten();
    let strays: Vec<_> = files.filter(|path| !replaced.contains(path)).collect();
    let Some((first, others)) = strays.split_first() else { return Ok(()) };
    let others = match others.len() {
        0 => String::new(),
        count => format!(", and {count} more like it"),
    };
    Err(Error::File {
        place: store.place(first),
        problem: format!(
            "no run wrote this file and this one has no such table, yet it would load as part of the new archive; move or remove it{others}"
        ),
    })
}

#[async_trait]
impl Session for ArchiveTarget {
    fn dialect(&self) -> Option<Dialect> {
        None
    }

    async fn identity(&self) -> Result<Identity> {
        Ok(Identity::new(self.store.identity()))
    }

    async fn schema(&self) -> Result<Schema> {
        Ok(Schema::new())
    }

    fn query(&self, _: Query) -> Stream<'_, Rows> {
        crate::no_sql()
    }
}

#[async_trait]
impl Target for ArchiveTarget {
    async fn claim(&self) -> Result<()> {
        let store = self.store.clone();
        let draft = blocking(move || store.draft().map_err(fault(&*store, ""))).await?;
        self.draft.set(draft).or(Err(out_of_order()))
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        let store = self.store.clone();
        let old = blocking(move || Contents::read(&*store)).await?;
        if load.existing != Existing::Replace
            && (old.manifest.is_some() || !old.table_files().is_empty())
        {
            return Err(Error::File {
                place: self.store.place(""),
                problem: "there is an archive here already, and one is only ever written whole; name another folder, or set --existing to replace".to_owned(),
            });
        }
        let mut manifest = self.manifest(load);
        manifest.folder = self.draft()?.folder();
        let replaced = replaced_files(&old, &manifest);
        refuse_strays(&*self.store, &old, &replaced)?;
        *self.export() = Some(Export {
            unwritten: manifest.files.iter().map(|entry| entry.table.clone()).zip(0..).collect(),
            replaced,
            before: old.listing,
            manifest,
        });
        let mut loading = Loading::new(Order::Any);
        loading.sorted = true;
        loading.writers = 4;
        Ok(loading)
    }

    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for input in inputs {
            counts.push(self.write_table(&input.table, input.batches).await?);
        }
        Ok(counts)
    }

    async fn update(&self, _: &TableName, _: usize, _: Rows) -> Result<()> {
        Err(out_of_order())
    }

    async fn commit(&self) -> Result<Vec<String>> {
        let empty: Vec<_> =
            self.export().iter().flat_map(|export| export.unwritten.keys().cloned()).collect();
        for table in empty {
            self.write_table(&table, Box::pin(futures::stream::empty())).await?;
        }
        let export = self.export().take().ok_or_else(out_of_order)?;
        let (store, draft) = (self.store.clone(), self.draft()?);
        blocking(move || {
            draft
                .publish(export.manifest.to_json(), &export.before, &export.replaced)
                .map_err(fault(&*store, ""))?;
            Ok(Vec::new())
        })
        .await
    }

    async fn rollback(&self) -> Result<()> {
        let (store, Ok(draft)) = (self.store.clone(), self.draft()) else { return Ok(()) };
        blocking(move || draft.discard().map_err(fault(&*store, ""))).await
    }
}
