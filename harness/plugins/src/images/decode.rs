//! Reads an image file, which may be hostile. Its size is judged from its header.

use std::io::Cursor;

use anyhow::{Context as _, anyhow, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::config::Config;

/// Of RGBA with 16 bits to a channel, the widest that these formats have.
const MAX_BYTES_PER_PIXEL: u64 = 8;
/// Room for a decoder's own buffers and for a colour profile, however small the image.
const SPARE_BYTES: u64 = 16 << 20;

pub(super) struct Decoded {
    /// Of an animation, the first frame.
    pub(super) pixels: DynamicImage,
    /// How to turn `pixels` upright.
    pub(super) orientation: Orientation,
    pub(super) format: ImageFormat,
}

impl Decoded {
    pub(super) fn upright_size(&self) -> (u32, u32) {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let (width, height) = (self.pixels.width(), self.pixels.height());
        match self.orientation {
            Rotate90 | Rotate90FlipH | Rotate270 | Rotate270FlipH => (height, width),
            _ => (width, height),
        }
    }
}

/// Whether a file that starts with these bytes is of a type that is taken.
pub(crate) fn is_image(start: &[u8]) -> bool {
    format_of(start).is_some()
}

fn format_of(start: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    image::guess_format(start).ok().filter(|format| matches!(format, Png | Jpeg | WebP | Gif))
}

pub(super) fn decode(bytes: &[u8], config: &Config) -> anyhow::Result<Decoded> {
    let format = format_of(bytes).context("it is not a PNG, JPEG, WebP or GIF file")?;
    let (max_pixels, max_side) = (config.max_image_pixels.get(), config.max_image_dimension.get());
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(memory_limit(0));
    let mut decoder = reader.into_decoder().map_err(unreadable)?;

    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels > 0, "it has no pixels");
    ensure!(pixels <= max_pixels, "it is {width}x{height}, and the limit is {max_pixels} pixels");
    ensure!(
        width.max(height) <= max_side,
        "it is {width}x{height}, and the limit is {max_side} pixels on a side"
    );
    // The decoder would fill the missing part with grey.
    ensure!(format != ImageFormat::Jpeg || jpeg_has_its_end(bytes), "it is damaged or cut short");
    decoder.set_limits(memory_limit(pixels)).map_err(unreadable)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let pixels = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    Ok(Decoded { pixels, orientation, format })
}

fn jpeg_has_its_end(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const PADDING: u8 = 0xff;
    const END_OF_IMAGE: &[u8] = &[0xff, 0xd9];
    // The segments before the pixels are skipped, since a thumbnail there has an end of its own.
    let mut rest = jpeg.get(2..).unwrap_or_default();
    while let [0xff, marker, high, low, ..] = *rest
        && !matches!(marker, START_OF_SCAN | PADDING)
        && let Some(next) = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)
    {
        rest = next;
    }
    memchr::memmem::find(rest, END_OF_IMAGE).is_some()
}

fn memory_limit(pixels: u64) -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(pixels.saturating_mul(MAX_BYTES_PER_PIXEL).saturating_add(SPARE_BYTES));
    limits
}

fn unreadable(error: ImageError) -> anyhow::Error {
    match error {
        ImageError::Limits(_) => anyhow!("it is too large to decode within the limit on memory"),
        error => anyhow!("it is damaged or cut short ({})", error.to_string().trim()),
    }
}
