//! Compressed files, told by their extension.

use std::io::{self, Read};

use crate::store::NewFile;

/// How an archive's files are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// `TABLE.jsonl`.
    #[default]
    None,
    /// `TABLE.jsonl.zst`.
    Zstd,
    /// `TABLE.jsonl.gz`.
    Gzip,
}

impl Compression {
    pub(crate) const ALL: [Self; 3] = [Self::None, Self::Zstd, Self::Gzip];

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name {
            "none" => Some(Self::None),
            "zstd" => Some(Self::Zstd),
            "gzip" => Some(Self::Gzip),
            _ => None,
        }
    }

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Zstd => ".zst",
            Self::Gzip => ".gz",
        }
    }

    pub(crate) fn reader(self, file: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::None => file,
            Self::Zstd => Box::new(zstd::Decoder::new(file)?),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
        })
    }

    pub(crate) fn writer(self, file: Box<dyn NewFile>) -> io::Result<Box<dyn NewFile>> {
        Ok(match self {
            Self::None => file,
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Box::new(encoder)
            }
            Self::Gzip => {
                Box::new(flate2::write::GzEncoder::new(file, flate2::Compression::default()))
            }
        })
    }
}

impl NewFile for zstd::Encoder<'static, Box<dyn NewFile>> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.close()
    }
}

impl NewFile for flate2::write::GzEncoder<Box<dyn NewFile>> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.close()
    }
}
