//! What a store holds at one moment: its manifest, and the files that look like tables.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use subset_executor::Result;

use crate::{
    Compression, file_name,
    manifest::{self, Manifest},
    store::{Listing, Store, fault},
};

pub(crate) struct Contents {
    pub listing: Listing,
    pub manifest: Option<Manifest>,
}

impl Contents {
    pub(crate) fn read(store: &dyn Store) -> Result<Self> {
        let listing = store.list().map_err(fault(store, ""))?;
        let mut manifest = None;
        if listing.contains_key(manifest::NAME) {
            let text = open_text(store, &listing, manifest::NAME).and_then(io::read_to_string);
            let text = text.map_err(fault(store, manifest::NAME))?;
            manifest = Some(Manifest::parse(&text, &store.place(manifest::NAME))?);
        }
        Ok(Self { listing, manifest })
    }

    /// The paths of the table files, by stem. Going by stem lets people compress or unpack a file.
    pub(crate) fn table_files(&self) -> BTreeMap<&str, Vec<&str>> {
        let folder = self.manifest.as_ref().and_then(|manifest| manifest.folder.as_deref());
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in self.listing.keys() {
            let name = folder
                .and_then(|folder| path.strip_prefix(folder)?.strip_prefix('/'))
                .unwrap_or(path);
            if let Some((stem, _)) = file_name::split(name) {
                files.entry(stem).or_default().push(&**path);
            }
        }
        files
    }
}

/// Opens a listed file, unpacked and as UTF-8 with no byte order mark.
pub(crate) fn open_text(
    store: &dyn Store,
    listing: &Listing,
    path: &str,
) -> io::Result<Box<dyn Read + Send>> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let compression =
        file_name::split(name).map_or(Compression::None, |(_, compression)| compression);
    let bytes = compression.reader(store.open(path, &listing[path])?)?;
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}
