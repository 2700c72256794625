//! Finds where a frame ends by following its frame and block headers (RFC 8878), without decoding the frame.

use super::source::{FileSource, Source, read_exact_at};
use super::{MAX_WINDOW, Result};

pub const MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
pub const MAX_BLOCK: u64 = 128 << 10;
const MAX_HEADER: usize = 18;

/// What the headers at an offset of a stored log turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameProbe {
    Frame {
        end: u64,
        window: u64,
    },
    Skippable {
        end: u64,
    },
    /// The file ends inside a frame.
    Cut,
    /// The frame has an impossible header at the offset `at`.
    Broken {
        at: u64,
    },
    NeedsDictionary,
    WindowTooLarge,
    /// The bytes are not a zstd frame.
    Foreign,
}

/// Reads the headers of the frame at `start`, and returns where the frame ends or why it has no end.
pub fn walk(stored: &mut FileSource, start: u64) -> Result<FrameProbe> {
    let len = stored.len();
    let head = stored.at_least(start, MAX_HEADER)?;
    let Some((magic, head)) = head.split_first_chunk::<4>() else { return Ok(FrameProbe::Cut) };
    if is_skippable(*magic) {
        let end = head.first_chunk().map(|size| start + 8 + u64::from(u32::from_le_bytes(*size)));
        return Ok(end
            .filter(|&end| end <= len)
            .map_or(FrameProbe::Foreign, |end| FrameProbe::Skippable { end }));
    }
    if *magic != MAGIC {
        return Ok(FrameProbe::Foreign);
    }
    let Some(header) = FrameHeader::parse(head) else { return Ok(FrameProbe::Cut) };
    if header.reserved {
        return Ok(FrameProbe::Broken { at: start });
    } else if header.dictionary != 0 {
        return Ok(FrameProbe::NeedsDictionary);
    } else if header.window > MAX_WINDOW {
        return Ok(FrameProbe::WindowTooLarge);
    }

    let mut at = start + 4 + header.len;
    loop {
        let Some(block) = stored.at_least(at, 3)?.get(..3).map(little_endian) else {
            return Ok(FrameProbe::Cut);
        };
        let (last, kind, size) = (block & 1 == 1, (block >> 1) & 3, block >> 3);
        if kind == 3 || size > MAX_BLOCK {
            return Ok(FrameProbe::Broken { at });
        }
        let is_run = kind == 1;
        at += 3 + if is_run { 1 } else { size };
        if last {
            let end = at + if header.checksum { 4 } else { 0 };
            return Ok(if end <= len {
                FrameProbe::Frame { end, window: header.window }
            } else {
                FrameProbe::Cut
            });
        }
    }
}

pub fn starts_with_frame(file: &crate::sys::fs::File) -> bool {
    let mut magic = [0; 4];
    read_exact_at(file, &mut magic, 0).is_ok() && (magic == MAGIC || is_skippable(magic))
}

fn is_skippable(magic: [u8; 4]) -> bool {
    u32::from_le_bytes(magic) & !0xF == 0x184D_2A50
}

/// The part of a frame between its magic number and its first block.
struct FrameHeader {
    len: u64,
    window: u64,
    dictionary: u64,
    checksum: bool,
    reserved: bool,
}

impl FrameHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (&flags, rest) = bytes.split_first()?;
        let single_segment = flags & 0x20 != 0;
        let (window, rest) = rest.split_at_checked(usize::from(!single_segment))?;
        let (dictionary, rest) = rest.split_at_checked([0, 1, 2, 4][usize::from(flags & 3)])?;
        let size = rest.get(..[usize::from(single_segment), 2, 4, 8][usize::from(flags >> 6)])?;
        Some(Self {
            len: (1 + window.len() + dictionary.len() + size.len()) as u64,
            window: match window {
                &[byte] => (8 + u64::from(byte & 7)) << (7 + (byte >> 3)),
                _ => little_endian(size).saturating_add(if size.len() == 2 { 256 } else { 0 }),
            },
            dictionary: little_endian(dictionary),
            checksum: flags & 4 != 0,
            // zstd ignores the upper of these two bits, but no encoder sets that bit and DSH refuses it.
            reserved: flags & 0x18 != 0,
        })
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
