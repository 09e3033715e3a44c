//! Takes images in: checks them, scales them, and stores them as blobs.

mod decode;
mod encode;

use std::fs::File;
use std::io::Read;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use cordis::{Context, Plugin, Service};
use harness_kernel::hosting::Agents;
use harness_kernel::log::SessionId;
use harness_kernel::model::{Attachment, Images, ImagesPerPrompt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use tokio::sync::Semaphore;

pub(crate) use self::decode::is_image;
use self::encode::Encoded;
use crate::disk::{on_disk, open_regular};

/// The largest file that any config takes, so that a face need read no more.
pub const MAX_FILE_BYTES: usize = 20 << 20;
const MAX_NAME_CHARS: usize = 200;

pub(crate) fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<AttachmentLocal>();
}

/// Whether the config takes images.
pub fn is_mounted(ctx: &Context) -> bool {
    ctx.get::<Intake>().is_some()
}

/// An image that has been checked and scaled, and is not yet stored.
#[derive(Debug, Clone)]
pub struct Image {
    encoded: Encoded,
    /// Its width and height when upright, before it was scaled.
    original_size: (u32, u32),
    name: Option<String>,
}

/// Why an image was refused. It names the image and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ImageError(String);

impl ImageError {
    fn new(name: Option<&str>, cause: &anyhow::Error) -> Self {
        let name = name.map(|name| format!(" `{}`", printable(name))).unwrap_or_default();
        Self(format!("cannot use the image{name}: {cause}"))
    }
}

impl Image {
    /// From the contents of a file. `name` is for people.
    pub async fn from_bytes(
        ctx: &Context,
        bytes: Vec<u8>,
        name: Option<&str>,
    ) -> Result<Self, ImageError> {
        let prepared = async {
            let intake = ctx.get::<Intake>();
            intake.context("the config has no `attachment-local` row")?.prepare(bytes).await
        };
        let (encoded, original_size) =
            prepared.await.map_err(|cause| ImageError::new(name, &cause))?;
        // The folders of a path are of no use to the log, and may be private.
        let name = name.and_then(|name| name.rsplit(['/', '\\']).next()).map(printable);
        Ok(Self { encoded, original_size, name: name.filter(|name| !name.is_empty()) })
    }

    /// From a file that a person named.
    pub async fn from_file(ctx: &Context, path: &Path) -> Result<Self, ImageError> {
        let (name, path) = (path.to_string_lossy(), path.to_owned());
        let bytes = on_disk(move || read_bounded(open_regular(&path)?.0)).await;
        let bytes = bytes.map_err(|error| ImageError::new(Some(&name), &error.into()))?;
        Self::from_bytes(ctx, bytes, Some(&name)).await
    }

    /// Its width and height, as the model will see it.
    pub fn size(&self) -> (u32, u32) {
        self.encoded.size
    }

    /// Its width and height before it was scaled down, if it was.
    pub fn scaled_from(&self) -> Option<(u32, u32)> {
        Some(self.original_size).filter(|original| *original != self.size())
    }

    /// Keeps it as a blob of a stored session, on whichever host that is live.
    pub async fn store(
        self,
        agents: &Agents,
        session: &SessionId,
    ) -> Result<Attachment, harness_kernel::Error> {
        discover_vision(agents, session).await?;
        let (width, height) = self.size();
        let mut details = Map::new();
        details.insert("bytes".into(), self.encoded.bytes.len().into());
        details.insert("width".into(), width.into());
        details.insert("height".into(), height.into());
        if let Some((width, height)) = self.scaled_from() {
            details
                .insert("originalDimensions".into(), json!({ "width": width, "height": height }));
        }
        details.extend(self.name.map(|name| ("name".into(), name.into())));
        let blob = agents.store().put_blob(session, self.encoded.bytes).await?;
        Ok(Attachment::new(&blob, self.encoded.format.to_mime_type(), details))
    }
}

/// A prompt is refused at once if the model has no vision, and a local server is otherwise not
/// asked about its model before the first step.
async fn discover_vision(agents: &Agents, id: &SessionId) -> Result<(), harness_kernel::Error> {
    let route = match agents.get(id) {
        Some(agent) => agent.route(),
        None => agents.route_of(id, &agents.view(id).await?),
    };
    if let Some(route) = route.ok().filter(|route| !route.takes_images()) {
        route.adapter.discover(&route.model).await;
    }
    Ok(())
}

/// The file, or enough of it to show that it is too large.
pub(crate) fn read_bounded(file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn printable(name: &str) -> String {
    name.chars().filter(|letter| !letter.is_control()).take(MAX_NAME_CHARS).collect()
}

/// The service that images pass on their way in.
pub(crate) struct Intake {
    config: Config,
    decoders: Arc<Semaphore>,
}

impl Service for Intake {
    const NAME: &'static str = "attachments";
}

impl Intake {
    async fn prepare(&self, bytes: Vec<u8>) -> anyhow::Result<(Encoded, (u32, u32))> {
        let (config, most) = (self.config, self.config.max_image_bytes.get().min(MAX_FILE_BYTES));
        ensure!(bytes.len() <= most, "it is larger than {}", in_units(most));
        // The permit goes with the work, which runs on though the caller may give up.
        let permit = Arc::clone(&self.decoders).acquire_owned().await?;
        let work = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let decoded = decode::decode(&bytes, &config)?;
            let size = decoded.upright_size();
            Ok((encode::fit(decoded, bytes, &config)?, size))
        });
        work.await.context("its decoder crashed")?
    }
}

fn in_units(bytes: usize) -> String {
    if bytes.is_multiple_of(1 << 20) {
        format!("{} MiB", bytes >> 20)
    } else {
        format!("{bytes} bytes")
    }
}

struct AttachmentLocal;

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// The largest file, up to 20 MiB.
    max_image_bytes: NonZeroUsize,
    /// The most images in one prompt, up to 20.
    max_images_per_message: NonZeroUsize,
    /// The most pixels in a file.
    max_image_pixels: NonZeroU64,
    /// The longest side in a file.
    max_image_dimension: NonZeroU32,
    /// The longest side that is stored and sent, up to 8000.
    normalized_image_max_dimension: NonZeroU32,
    /// The most bytes that are stored and sent, up to 3,750,000.
    normalized_image_max_bytes: NonZeroUsize,
    /// How many images are decoded at once.
    image_compression_concurrency: std::num::NonZeroU8,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_image_bytes: positive!(MAX_FILE_BYTES),
            max_images_per_message: positive!(Images::MAX_COUNT),
            max_image_pixels: positive!(64_000_000),
            max_image_dimension: positive!(65_535),
            normalized_image_max_dimension: positive!(2048),
            normalized_image_max_bytes: positive!(1 << 20),
            image_compression_concurrency: positive!(2),
        }
    }
}

impl Plugin for AttachmentLocal {
    const NAME: &'static str = "attachment-local";
    const ABOUT: &'static str = "Takes images in prompts and from tools, and scales them.";
    const IGNORED_KEYS: &'static [&'static str] =
        &["dshHome", "maxMessageImageBytes", "normalizedImageMaxPixels"];
    const PROVIDES: &'static [&'static str] = &[Intake::NAME, ImagesPerPrompt::NAME];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let per_prompt = config.max_images_per_message.get().min(Images::MAX_COUNT);
        ctx.provide(Arc::new(ImagesPerPrompt(per_prompt)))?;
        let decoders = Arc::new(Semaphore::new(config.image_compression_concurrency.get().into()));
        ctx.provide(Arc::new(Intake { config, decoders }))?;
        Ok(())
    }
}
