//! An archive under a prefix of an S3 bucket.
//!
//! S3 has no rename and no lock. Each run writes its files to a subfolder of its own, and publishes
//! them by a conditional write of the manifest, which only one of two rival runs can win.

use std::{
    fmt,
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use bytes::{Buf, Bytes};
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use object_store::{
    ClientConfigKey, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    UpdateVersion,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    buffered::BufWriter,
    path::Path,
};
use tokio::{io::AsyncWriteExt, runtime::Handle};

use super::{Draft, Listing, NewFile, Store, busy, changed, is_generation};
use crate::manifest;

pub(crate) struct Bucket {
    name: String,
    prefix: Path,
    client: OnceLock<Arc<dyn ObjectStore>>,
}

/// A client, with the archive's prefix and the runtime that carries its requests.
#[derive(Clone)]
struct Objects {
    client: Arc<dyn ObjectStore>,
    prefix: Path,
    runtime: Handle,
}

impl Bucket {
    /// From `BUCKET/PREFIX`.
    pub(crate) fn new(location: &str) -> Result<Self, &'static str> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        if name.is_empty() || !name.bytes().all(is_plain) {
            return Err(
                "write s3://BUCKET/PREFIX, and give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            );
        }
        let prefix =
            Path::parse(prefix).or(Err("an S3 prefix cannot have an empty part, `.` or `..`"))?;
        Ok(Self { name: name.to_owned(), prefix, client: OnceLock::new() })
    }

    fn objects(&self) -> io::Result<Objects> {
        let client = match self.client.get() {
            Some(client) => client,
            None => {
                let client = connect(&self.name)?;
                self.client.get_or_init(|| client)
            }
        };
        Ok(Objects {
            client: client.clone(),
            prefix: self.prefix.clone(),
            runtime: Handle::current(),
        })
    }
}

fn connect(bucket: &str) -> io::Result<Arc<dyn ObjectStore>> {
    let retry = RetryConfig {
        max_retries: 5,
        retry_timeout: Duration::from_secs(60),
        ..RetryConfig::default()
    };
    // A download lasts as long as its table takes to load, so only silence counts as a fault.
    let builder = AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        .with_retry(retry)
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "24h")
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), "60s");
    Ok(Arc::new(builder.build()?))
}

impl fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url())
    }
}

impl Objects {
    fn path(&self, path: &str) -> io::Result<Path> {
        Path::parse(format!("{}/{path}", self.prefix)).map_err(io::Error::other)
    }

    async fn remove_folder(&self, folder: &str) -> io::Result<()> {
        let paths = self.client.list(Some(&self.path(folder)?)).map_ok(|object| object.location);
        self.remove(paths.try_collect().await?).await
    }

    async fn remove(&self, paths: Vec<Path>) -> io::Result<()> {
        let removed = self.client.delete_stream(stream::iter(paths).map(Ok).boxed());
        Ok(removed.try_for_each(|_| async { Ok(()) }).await?)
    }
}

impl Store for Bucket {
    fn url(&self) -> String {
        format!("s3://{}/{}", self.name, self.prefix)
    }

    fn identity(&self) -> String {
        self.url()
    }

    fn place(&self, path: &str) -> String {
        format!("{}/{path}", self.url().trim_end_matches('/'))
    }

    fn list(&self) -> io::Result<Listing> {
        let Objects { client, prefix, runtime } = self.objects()?;
        let entry = |folder: &str, object: ObjectMeta| {
            let name = object.location.filename().unwrap_or_default();
            (format!("{folder}{name}"), object.e_tag.unwrap_or_default())
        };
        runtime.block_on(async {
            let top = client.list_with_delimiter(Some(&prefix)).await?;
            let mut listing: Listing =
                top.objects.into_iter().map(|object| entry("", object)).collect();
            for folder in &top.common_prefixes {
                if let Some(name) = folder.filename().filter(|name| is_generation(name)) {
                    let files = client.list_with_delimiter(Some(folder)).await?.objects;
                    listing
                        .extend(files.into_iter().map(|object| entry(&format!("{name}/"), object)));
                }
            }
            Ok(listing)
        })
    }

    fn open(&self, path: &str, stamp: &str) -> io::Result<Box<dyn Read + Send>> {
        let objects = self.objects()?;
        let options =
            GetOptions::new().with_if_match(Some(stamp).filter(|stamp| !stamp.is_empty()));
        match objects.runtime.block_on(objects.client.get_opts(&objects.path(path)?, options)) {
            Ok(object) => Ok(Box::new(Download {
                body: object.into_stream(),
                chunk: Bytes::new(),
                runtime: objects.runtime,
            })),
            Err(
                object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. },
            ) => Err(changed()),
            Err(error) => Err(error.into()),
        }
    }

    fn draft(&self) -> io::Result<Arc<dyn Draft>> {
        let folder = format!("subset-{:016x}", RandomState::new().hash_one(SystemTime::now()));
        Ok(Arc::new(BucketDraft {
            objects: self.objects()?,
            folder,
            is_settled: AtomicBool::new(false),
        }))
    }
}

struct Download {
    body: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
    runtime: Handle,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self.runtime.block_on(self.body.try_next())? {
                Some(chunk) => self.chunk = chunk,
                None => {
                    self.body = stream::empty().boxed();
                    break;
                }
            }
        }
        (&mut self.chunk).reader().read(buffer)
    }
}

struct BucketDraft {
    objects: Objects,
    folder: String,
    /// Set once the files are removed, or a manifest may point at them.
    is_settled: AtomicBool,
}

impl Draft for BucketDraft {
    fn folder(&self) -> Option<String> {
        Some(self.folder.clone())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn NewFile>> {
        let path = self.objects.path(&format!("{}/{name}", self.folder))?;
        let writer = BufWriter::new(self.objects.client.clone(), path).with_max_concurrency(2);
        Ok(Box::new(Upload { writer: Some(writer), runtime: self.objects.runtime.clone() }))
    }

    fn publish(&self, manifest: Vec<u8>, before: &Listing, replaced: &[String]) -> io::Result<()> {
        let Objects { client, runtime, .. } = &self.objects;
        let path = self.objects.path(manifest::NAME)?;
        let mode = match before.get(manifest::NAME) {
            Some(stamp) => {
                PutMode::Update(UpdateVersion { e_tag: Some(stamp.clone()), version: None })
            }
            None => PutMode::Create,
        };
        if self.is_settled.swap(true, Ordering::SeqCst) {
            return Err(io::ErrorKind::NotFound.into());
        }
        runtime.block_on(async {
            use object_store::Error::{AlreadyExists, Precondition};
            match client.put_opts(&path, manifest.clone().into(), mode.into()).await {
                Ok(_) => {}
                // A retry is refused too, when the first attempt arrived and its answer did not.
                Err(AlreadyExists { .. } | Precondition { .. }) => {
                    if client.get(&path).await?.bytes().await? != manifest {
                        self.objects.remove_folder(&self.folder).await?;
                        return Err(busy());
                    }
                }
                Err(error) => return Err(error.into()),
            }
            // Whichever run began the generations listed before this one, it can no longer publish.
            let stale = before.keys().filter(|path| path.contains('/'));
            let paths = stale.chain(replaced.iter().filter(|path| !path.contains('/')));
            self.objects
                .remove(paths.map(|path| self.objects.path(path)).collect::<io::Result<_>>()?)
                .await
        })
    }

    fn discard(&self) -> io::Result<()> {
        if self.is_settled.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        self.objects.runtime.block_on(self.objects.remove_folder(&self.folder))
    }
}

impl Drop for BucketDraft {
    fn drop(&mut self) {
        if !*self.is_settled.get_mut() {
            let (objects, folder) = (self.objects.clone(), self.folder.clone());
            self.objects.runtime.spawn(async move { objects.remove_folder(&folder).await });
        }
    }
}

struct Upload {
    /// `None` once closed.
    writer: Option<BufWriter>,
    runtime: Handle,
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.runtime.block_on(self.writer.as_mut().ok_or(io::ErrorKind::NotFound)?.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for Upload {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.runtime.block_on(self.writer.take().ok_or(io::ErrorKind::NotFound)?.shutdown())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(mut writer) = self.writer.take() {
            self.runtime.spawn(async move { writer.abort().await });
        }
    }
}
