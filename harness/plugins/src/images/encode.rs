//! Makes an image fit for every provider: small, upright, 8-bit, free of metadata, PNG or JPEG.

use anyhow::ensure;
use harness_kernel::model::Attachment;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::imageops::FilterType;
use image::{DynamicImage, GenericImageView, ImageFormat, Rgb, RgbImage};

use super::config::Config;
use super::decode::Decoded;

/// Anthropic refuses a longer side.
const MAX_SIDE: u32 = 8000;
const JPEG_QUALITY: u8 = 85;
const PNG_SIGNATURE_BYTES: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct Encoded {
    pub(super) bytes: Vec<u8>,
    pub(super) format: ImageFormat,
    pub(super) size: (u32, u32),
}

/// `file` is what `decoded` was read from.
pub(super) fn fit(decoded: Decoded, file: Vec<u8>, config: &Config) -> anyhow::Result<Encoded> {
    let Decoded { pixels, orientation, format } = decoded;
    let max_side = config.normalized_image_max_dimension.get().min(MAX_SIDE);
    let max_bytes = config.normalized_image_max_bytes.get().min(Attachment::MAX_BYTES);
    let is_8_bit = pixels.color().bytes_per_pixel() == pixels.color().channel_count();
    if format == ImageFormat::Png
        && is_8_bit
        && long_side(&pixels) <= max_side
        && file.len() <= max_bytes
        && has_only_pixels(&file)
    {
        return Ok(Encoded { bytes: file, format, size: pixels.dimensions() });
    }

    let mut image = shrink(pixels, max_side);
    image.apply_orientation(orientation);
    // PNG keeps text sharp. What was a JPEG has nothing left to lose by staying one.
    if format != ImageFormat::Jpeg {
        let png = as_png(&image)?;
        if png.bytes.len() <= max_bytes {
            return Ok(png);
        }
    }
    let mut image = on_white(image);
    loop {
        let jpeg = as_jpeg(&image)?;
        if jpeg.bytes.len() <= max_bytes {
            return Ok(jpeg);
        }
        let shorter = long_side(&image) * 3 / 4;
        ensure!(shorter > 0, "no size of it fits {max_bytes} bytes (normalizedImageMaxBytes)");
        image = shrink(image, shorter);
    }
}

/// Whether a PNG file is whole, and has no metadata, animation or bytes after its end.
fn has_only_pixels(png: &[u8]) -> bool {
    let mut rest = png.get(PNG_SIGNATURE_BYTES..).unwrap_or_default();
    // A chunk is its length, its type, its data and a checksum.
    while let Some((length, chunk)) = rest.split_first_chunk()
        && let Some((kind, data)) = chunk.split_first_chunk()
        && let Some(next) = data.get(u32::from_be_bytes(*length) as usize + 4..)
    {
        match kind {
            b"IHDR" | b"PLTE" | b"tRNS" | b"IDAT" => rest = next,
            _ => return kind == b"IEND" && next.is_empty(),
        }
    }
    false
}

fn long_side(image: &DynamicImage) -> u32 {
    image.width().max(image.height())
}

fn shrink(image: DynamicImage, side: u32) -> DynamicImage {
    match long_side(&image) {
        long if long <= side => image,
        // Averaging is as good as a filter at this ratio, and needs far less time and memory.
        long if long >= side * 3 / 2 => image.thumbnail(side, side),
        _ => image.resize(side, side, FilterType::CatmullRom),
    }
}

/// JPEG has no transparency, and the colour under a transparent pixel is often black.
fn on_white(image: DynamicImage) -> DynamicImage {
    if !image.has_alpha() {
        return image.into_rgb8().into();
    }
    let image = image.into_rgba8();
    let blended = RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image[(x, y)].0.map(u16::from);
        Rgb([red, green, blue].map(|it| (255 - (255 - it) * alpha / 255) as u8))
    });
    blended.into()
}

fn as_png(image: &DynamicImage) -> anyhow::Result<Encoded> {
    let image: DynamicImage =
        if image.has_alpha() { image.to_rgba8().into() } else { image.to_rgb8().into() };
    let mut bytes = Vec::new();
    let level = CompressionType::Level(3);
    image.write_with_encoder(PngEncoder::new_with_quality(
        &mut bytes,
        level,
        PngFilter::Adaptive,
    ))?;
    Ok(Encoded { bytes, format: ImageFormat::Png, size: image.dimensions() })
}

fn as_jpeg(image: &DynamicImage) -> anyhow::Result<Encoded> {
    let mut bytes = Vec::new();
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
    Ok(Encoded { bytes, format: ImageFormat::Jpeg, size: image.dimensions() })
}
