//! Builds the index of a stored log.
//!
//! The result depends only on the stored bytes: an earlier index saves work and changes nothing.
//! Chunks are cut where the frames' own bytes say so, not at fixed sizes, so that after an edit all
//! but the chunks near it are the same again and need no decoding.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::cache::{Cache, PIECE};
use super::decode::{Decoder, End, decode_beside, decode_into, read_piece};
use super::index::{Chunk, Encoding, Index, Kind, Measure, Measuring, edges};
use super::salvage::{Cause, Salvager};
use super::source::{FileRange, FileSource, Source};
use super::tap::Tap;
use super::walk::{Found, walk};
use super::{Limit, MAX_TEXT, Result};
use crate::sys::fs::File;

/// Stored sizes of a chunk of frames.
const MIN_CHUNK: u64 = 96 << 10;
const MEAN_EXTRA: u64 = 64 << 10;
const MAX_CHUNK: u64 = 320 << 10;
/// Most stored bytes that a chunk of several frames can have.
pub(super) const SMALL_CHUNK: u64 = 2 * MAX_CHUNK;

/// What is known from before.
#[derive(Clone, Copy)]
pub enum Prior<'a> {
    Nothing,
    /// Nothing, and the text is wanted as it is decoded.
    Tapped(&'a Tap),
    /// Any earlier version. Every stored byte is hashed, and only new chunks are decoded.
    Similar(&'a Index),
    /// The same file, believed to have been appended to. If its edges agree, only its end is read.
    Start(&'a Index),
}

pub fn scan(file: &Arc<File>, len: u64, encoding: Encoding, prior: Prior, cache: &Cache) -> Result<Index> {
    let mut index = Index { encoding, chunks: Vec::new(), edges: edges(file, len)? };
    let mut earlier: &[Chunk] = &[];
    if let Prior::Similar(old) | Prior::Start(old) = prior
        && old.encoding == encoding
    {
        earlier = &old.chunks;
        if matches!(prior, Prior::Start(_)) && old.stored_len() <= len && old.has_edges_of(file) {
            let settled = earlier.iter().rposition(|chunk| chunk.settled).map_or(0, |last| last + 1);
            index.chunks = earlier[..settled].to_vec();
            earlier = &earlier[settled..];
        }
    }
    match encoding {
        Encoding::Plain => scan_plain(&mut FileSource::new(file, len), &mut index)?,
        Encoding::Zstd => {
            let tap = if let Prior::Tapped(tap) = prior { Some(tap) } else { None };
            Scanner { tap, ..Scanner::new(file, len, earlier, cache) }.run(&mut index)?
        }
    }
    Ok(index)
}

fn scan_plain(stored: &mut FileSource, index: &mut Index) -> Result<()> {
    let len = stored.len();
    let whole_rows = stored.row_start(len)?;
    while index.stored_len() < whole_rows {
        let range = index.stored_len()..whole_rows.min(index.stored_len() + SMALL_CHUNK);
        let mut measuring = Measuring::default();
        stored.feed(range.clone(), &mut |bytes| measuring.add(bytes))?;
        let (measure, settled) = (measuring.finish(), range.end - range.start == SMALL_CHUNK);
        index.push(Chunk { settled, ..Chunk::new(Kind::Plain, range, measure.hash, measure, 0) })?;
    }
    let torn = index.stored_len()..len;
    if !torn.is_empty() {
        index.push(Chunk::new(
            Kind::Torn,
            torn.clone(),
            stored.hash(torn)?,
            Measuring::default().finish(),
            0,
        ))?;
    }
    Ok(())
}

/// Frames that walk, not yet known to decode.
struct Group {
    stored: Range<u64>,
    /// Of each frame; empty for skippable frames.
    ends: Vec<u64>,
    settled: bool,
}

/// Hands out the groups that follow each other from an offset, up to anything that is no frame.
struct Groups<'a> {
    stored: FileSource<'a>,
    next: u64,
}

impl Groups<'_> {
    fn next(&mut self) -> Result<Option<Group>> {
        let mut group = Group { stored: self.next..self.next, ends: Vec::new(), settled: false };
        while !group.settled && self.next < self.stored.len() {
            let is_first = group.stored.is_empty();
            match walk(&mut self.stored, self.next)? {
                Found::Skippable { end } if group.ends.is_empty() => self.next = end,
                Found::Frame { end, .. }
                    if is_first || !group.ends.is_empty() && end - self.next <= MAX_CHUNK =>
                {
                    let (frame_len, group_len) = (end - self.next, end - group.stored.start);
                    let dice = xxh3_64(&self.stored.at_least(end - 8, 8)?[..8]) % MEAN_EXTRA;
                    group.settled = group_len > MAX_CHUNK || group_len >= MIN_CHUNK && dice < frame_len;
                    group.ends.push(end);
                    self.next = end;
                }
                Found::Frame { .. } | Found::Skippable { .. } => group.settled = true,
                _ => break,
            }
            group.stored.end = self.next;
        }
        Ok(Some(group).filter(|group| !group.stored.is_empty()))
    }
}

struct Scanner<'a> {
    file: &'a Arc<File>,
    len: u64,
    cache: &'a Cache,
    known: FxHashMap<u128, Measure>,
    tap: Option<&'a Tap>,
    /// Bytes of text that may still go into the cache. The start of a log is read first.
    to_offer: AtomicU64,
    /// Bytes of text that may still be decoded, over all threads and retries.
    allowance: AtomicU64,
}

/// What a thread keeps between groups.
struct Buffers<'a> {
    stored: FileSource<'a>,
    text: Vec<u8>,
}

impl<'a> Scanner<'a> {
    fn new(file: &'a Arc<File>, len: u64, earlier: &[Chunk], cache: &'a Cache) -> Self {
        let sound = earlier.iter().filter(|chunk| chunk.kind == Kind::Frames);
        Self {
            file,
            len,
            cache,
            tap: None,
            known: sound.map(|chunk| (chunk.hash, chunk.measure)).collect(),
            to_offer: AtomicU64::new(cache.begin_scan() as u64),
            allowance: AtomicU64::new(MAX_TEXT + MAX_TEXT / 16),
        }
    }

    fn run(&self, index: &mut Index) -> Result<()> {
        let mut salvager = Salvager::new(self.file, self.len);
        let groups = Mutex::new(Groups { stored: FileSource::new(self.file, self.len), next: 0 });
        let mut buffers = self.buffers();
        while index.stored_len() < self.len {
            groups.lock().next = index.stored_len();
            for (group, chunk) in self.decode_groups(&groups, &mut buffers)? {
                let Some(chunk) = chunk else {
                    self.sound_start(group, &mut buffers)?.map(|chunk| index.push(chunk)).transpose()?;
                    break;
                };
                index.push(chunk)?;
            }
            if index.stored_len() < self.len {
                self.tap.inspect(|tap| tap.cut_off());
                index.push(salvager.chunk(index.stored_len(), index.ends_inside_row())?)?;
            }
        }
        // One such frame among sound ones is a flipped bit; a log of nothing else was written so.
        let is_readable = index.chunks.iter().any(|chunk| chunk.kind == Kind::Frames);
        match index.damaged().next().and_then(Chunk::damage).map(|damage| damage.cause) {
            Some(Cause::Dictionary) if !is_readable => Err(Limit::Dictionary.into()),
            Some(Cause::Window) if !is_readable => Err(Limit::Window.into()),
            _ => Ok(()),
        }
    }

    /// Decodes groups on all threads until one is unsound or none is left. Returns them in order.
    fn decode_groups(
        &self,
        groups: &Mutex<Groups>,
        buffers: &mut Buffers,
    ) -> Result<Vec<(Group, Option<Chunk>)>> {
        let stop = AtomicBool::new(false);
        let done = Mutex::new(Vec::new());
        let step = |buffers: &mut Buffers| -> Result<bool> {
            let group = if stop.load(Relaxed) { None } else { groups.lock().next()? };
            let Some(group) = group else { return Ok(false) };
            let chunk = self.decode_group(&group, buffers).inspect_err(|_| stop.store(true, Relaxed))?;
            stop.fetch_or(chunk.is_none(), Relaxed);
            done.lock().push((group, chunk));
            Ok(!stop.load(Relaxed))
        };
        let work = |buffers: &mut Buffers| -> Result<()> {
            while step(buffers)? {}
            Ok(())
        };
        // Small logs and short runs between faults are over before a thread would have started.
        if step(buffers)? {
            let left = self.len - groups.lock().next;
            std::thread::scope(|scope| {
                let helpers: Vec<_> = (1..self.cache.threads().min(1 + (left / MAX_CHUNK) as usize))
                    .flat_map(|_| {
                        std::thread::Builder::new().spawn_scoped(scope, || work(&mut self.buffers()))
                    })
                    .collect();
                let own = work(buffers);
                let results = helpers.into_iter().map(|helper| helper.join());
                results.fold(own, |all, one| {
                    all.and(one.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                })
            })?;
        }
        let mut done = done.into_inner();
        done.sort_by_key(|(group, _)| group.stored.start);
        Ok(done)
    }

    /// `None` if one of its frames is unsound.
    fn decode_group(&self, group: &Group, buffers: &mut Buffers) -> Result<Option<Chunk>> {
        let stored = group.stored.clone();
        let stretch = self.tap.map(|tap| tap.begin(stored.clone()));
        if stored.end - stored.start <= SMALL_CHUNK {
            buffers.stored.at_least(stored.start, (stored.end - stored.start) as usize)?;
        }
        let hash = buffers.stored.hash(stored.clone())?;
        let (kind, measure) = match self.known.get(&hash) {
            _ if group.ends.is_empty() => (Kind::Skippable, Some(Measuring::default().finish())),
            Some(&measure) => (Kind::Frames, Some(measure)),
            None => (Kind::Frames, self.measure(stored.clone(), Some(hash), buffers)?),
        };
        if let Some(mut stretch) = stretch {
            stretch.is_sound = measure.is_some();
        }
        let chunk = measure.map(|measure| Chunk::new(kind, stored, hash, measure, group.ends.len() as u64));
        Ok(chunk.map(|chunk| Chunk { settled: group.settled, ..chunk }))
    }

    /// The frames of an unsound group that come before its first unsound one.
    fn sound_start(&self, mut group: Group, buffers: &mut Buffers) -> Result<Option<Chunk>> {
        let (mut start, mut sound) = (group.stored.start, 0);
        // The last frame need not be tried: if all others are sound, it is not.
        while sound + 1 < group.ends.len() && self.measure(start..group.ends[sound], None, buffers)?.is_some()
        {
            start = group.ends[sound];
            sound += 1;
        }
        if sound == 0 {
            return Ok(None);
        }
        group.ends.truncate(sound);
        self.decode_group(&Group { stored: group.stored.start..start, settled: false, ..group }, buffers)
    }

    /// Decodes frames, offering their text to the cache under `key`. `None` if one is unsound.
    fn measure(
        &self,
        stored: Range<u64>,
        key: Option<u128>,
        buffers: &mut Buffers,
    ) -> Result<Option<Measure>> {
        let mut measuring = Measuring::default();
        let (start, len) = (stored.start, (stored.end - stored.start) as usize);
        buffers.text.clear();
        buffers.text.reserve_exact(PIECE);
        if len as u64 <= SMALL_CHUNK
            && decode_into(&buffers.stored.at_least(stored.start, len)?[..len], &mut buffers.text)
        {
            self.take_piece(&mut measuring, start, key, 0, &buffers.text)?;
            return Ok(Some(measuring.finish()));
        }
        let mut decoder = Decoder::new(FileRange { file: self.file.clone(), range: stored });
        let (is_long, mut numbers) = (len as u64 > 4 * SMALL_CHUNK && self.cache.threads() > 1, 0..);
        let mut take = |text: &[u8]| {
            self.take_piece(&mut measuring, start, key, numbers.next().unwrap_or_default(), text)
        };
        if is_long {
            decode_beside(&mut decoder, &mut take)?;
        }
        while decoder.end().is_none() {
            read_piece(&mut decoder, &mut buffers.text, PIECE)?;
            take(&buffers.text)?;
        }
        Ok((decoder.end() == Some(End::Sound)).then(|| measuring.finish()))
    }

    fn take_piece(
        &self,
        measuring: &mut Measuring,
        start: u64,
        key: Option<u128>,
        number: u64,
        text: &[u8],
    ) -> Result<()> {
        let spend = |budget: &AtomicU64| {
            budget.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(text.len() as u64))
        };
        spend(&self.allowance).map_err(|_| Limit::Text)?;
        measuring.add(text)?;
        if let Some(tap) = self.tap {
            tap.send(start, text);
        } else if let Some(key) = key
            && spend(&self.to_offer).is_ok()
        {
            self.cache.offer((key, number), text.to_vec());
        }
        Ok(())
    }

    fn buffers(&self) -> Buffers<'a> {
        Buffers { stored: FileSource::new(self.file, self.len), text: Vec::new() }
    }
}
