//! Makes a blank image of a given type and size.
//!
//! DSH compares an image with the type, width, height and length that the log states, and it decodes the image to send
//! it. So the filler for an image must be a real one. A picture of one colour takes only a few lines in each format.

use std::io::{self, Write};

use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};
use imagesize::ImageType;

/// An image that claims more pixels than this gets none, as no decoder would take it anyway.
const MOST_PIXELS: u64 = 1 << 28;

/// Returns `None` for a type that DSH does not store.
pub fn blank(kind: ImageType, width: u32, height: u32) -> io::Result<Option<Vec<u8>>> {
    let has_pixels = u64::from(width) * u64::from(height) <= MOST_PIXELS && width > 0;
    Ok(Some(match kind {
        ImageType::Png => png(width, height, has_pixels)?,
        ImageType::Jpeg => jpeg(width as u16, height as u16, has_pixels),
        ImageType::Webp => webp(width, height),
        ImageType::Gif => gif(width as u16, height as u16),
        _ => return Ok(None),
    }))
}

/// The image is grey with one bit for each pixel. Each line starts with the number of its filter.
fn png(width: u32, height: u32, has_pixels: bool) -> io::Result<Vec<u8>> {
    let mut pixels = ZlibEncoder::new(Vec::new(), Compression::default());
    if has_pixels {
        let line = vec![0; 1 + width.div_ceil(8) as usize];
        (0..height).try_for_each(|_| pixels.write_all(&line))?;
    }
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[1, 0, 0, 0, 0]].concat();
    let mut image = b"\x89PNG\r\n\x1A\n".to_vec();
    for (name, body) in [(b"IHDR", header), (b"IDAT", pixels.finish()?), (b"IEND", Vec::new())] {
        let mut checksum = Crc::new();
        checksum.update(name);
        checksum.update(&body);
        image.extend(
            [&(body.len() as u32).to_be_bytes()[..], name, &body, &checksum.sum().to_be_bytes()].concat(),
        );
    }
    Ok(image)
}

/// The image is grey. Both Huffman tables have only the code `0`, so each block of 8 by 8 pixels is two zero bits.
fn jpeg(width: u16, height: u16, has_pixels: bool) -> Vec<u8> {
    let huffman_table = |class: u8| [&[class << 4, 1][..], &[0; 16]].concat();
    let mut image = b"\xFF\xD8".to_vec();
    for (marker, body) in [
        (0xDB, [&[0][..], &[1; 64]].concat()),
        (0xC0, [&[8][..], &height.to_be_bytes(), &width.to_be_bytes(), &[1, 1, 0x11, 0]].concat()),
        (0xC4, [huffman_table(0), huffman_table(1)].concat()),
        (0xDA, vec![1, 1, 0, 0, 63, 0]),
    ] {
        image.extend([&[0xFF, marker][..], &(body.len() as u16 + 2).to_be_bytes(), &body].concat());
    }
    let blocks =
        if has_pixels { usize::from(width.div_ceil(8)) * usize::from(height.div_ceil(8)) } else { 0 };
    image.resize(image.len() + blocks.div_ceil(4), 0);
    image.extend(b"\xFF\xD9");
    image
}

/// The image is lossless. Each of its five prefix codes has one symbol, so its pixels take no bits at all.
fn webp(width: u32, height: u32) -> Vec<u8> {
    let [width, height] = [width, height].map(|side| side.saturating_sub(1) & 0x3FFF);
    [
        b"RIFF\x16\0\0\0WEBPVP8L\x0A\0\0\0\x2F",
        &(width | height << 14).to_le_bytes()[..],
        b"\x88\x88\xFE\x07\0",
    ]
    .concat()
}

/// The image is a canvas of the full size, with a frame of one pixel on it.
fn gif(width: u16, height: u16) -> Vec<u8> {
    let palette = b"\x80\0\0\0\0\0\xFF\xFF\xFF";
    let frame = b"\x2C\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0\x3B";
    [&b"GIF89a"[..], &width.to_le_bytes(), &height.to_le_bytes(), palette, frame].concat()
}
