//! Builds the index of a stored log.
//!
//! The result depends only on the stored bytes: an earlier index saves work, but never changes the result. The
//! boundaries between chunks are chosen by a hash of the frames' own bytes rather than at fixed sizes. After an edit,
//! all chunks except those near the edit are therefore the same as before, and need no decoding.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::cache::{Cache, PIECE};
use super::decode::{DecodeEnd, Decoder, decode_beside, decode_into, read_piece};
use super::index::{Chunk, ChunkKind, Encoding, Index, TextStats, TextStatsBuilder, edges};
use super::salvage::{DamageCause, Salvager};
use super::source::{FileRange, FileSource, Source};
use super::tap::Tap;
use super::walk::{FrameProbe, walk};
use super::{Limit, MAX_TEXT, Result};
use crate::sys::fs::File;

/// A chunk of frames ends after this many stored bytes plus about `MEAN_EXTRA` more, or once it exceeds `MAX_CHUNK`.
const MIN_CHUNK: u64 = 96 << 10;
const MEAN_EXTRA: u64 = 64 << 10;
const MAX_CHUNK: u64 = 320 << 10;
/// The most stored bytes that a chunk of several frames can have.
pub(super) const SMALL_CHUNK: u64 = 2 * MAX_CHUNK;

/// What the caller already knows about the log, which can save the scan some work.
#[derive(Clone, Copy)]
pub enum Prior<'a> {
    Nothing,
    /// Nothing is known, and the caller wants the text while it is being decoded.
    Tapped(&'a Tap),
    /// The index of any earlier version is known. Every stored byte is hashed, but only new chunks are decoded.
    Similar(&'a Index),
    /// The index of the same file is known, and the file is believed to have only grown. If the bytes at both ends of
    /// the indexed part are unchanged, only the end of the file is read.
    Start(&'a Index),
}

/// Builds the index of the first `len` bytes of `file`.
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
            FrameScanner { tap, ..FrameScanner::new(file, len, earlier, cache) }.run(&mut index)?
        }
    }
    Ok(index)
}

fn scan_plain(stored: &mut FileSource, index: &mut Index) -> Result<()> {
    let len = stored.len();
    let whole_rows = stored.row_start(len)?;
    while index.stored_len() < whole_rows {
        let range = index.stored_len()..whole_rows.min(index.stored_len() + SMALL_CHUNK);
        let mut measuring = TextStatsBuilder::default();
        stored.feed(range.clone(), &mut |bytes| measuring.add(bytes))?;
        let (measure, settled) = (measuring.finish(), range.end - range.start == SMALL_CHUNK);
        index.push(Chunk { settled, ..Chunk::new(ChunkKind::Plain, range, measure.hash, measure, 0) })?;
    }
    let torn = index.stored_len()..len;
    if !torn.is_empty() {
        index.push(Chunk::new(
            ChunkKind::Torn,
            torn.clone(),
            stored.hash(torn)?,
            TextStatsBuilder::default().finish(),
            0,
        ))?;
    }
    Ok(())
}

/// Consecutive frames that will form a chunk. Their headers are valid, but they have not been decoded yet.
struct FrameGroup {
    stored: Range<u64>,
    /// The end offset of each frame. This is empty for a group of skippable frames.
    ends: Vec<u64>,
    settled: bool,
}

/// A reader of consecutive groups of frames from an offset on. It stops at anything that is not a frame.
struct FrameGroups<'a> {
    stored: FileSource<'a>,
    next: u64,
}

impl FrameGroups<'_> {
    fn next(&mut self) -> Result<Option<FrameGroup>> {
        let mut group = FrameGroup { stored: self.next..self.next, ends: Vec::new(), settled: false };
        while !group.settled && self.next < self.stored.len() {
            let is_first = group.stored.is_empty();
            match walk(&mut self.stored, self.next)? {
                FrameProbe::Skippable { end } if group.ends.is_empty() => self.next = end,
                FrameProbe::Frame { end, .. }
                    if is_first || !group.ends.is_empty() && end - self.next <= MAX_CHUNK =>
                {
                    let (frame_len, group_len) = (end - self.next, end - group.stored.start);
                    let dice = xxh3_64(&self.stored.at_least(end - 8, 8)?[..8]) % MEAN_EXTRA;
                    group.settled = group_len > MAX_CHUNK || group_len >= MIN_CHUNK && dice < frame_len;
                    group.ends.push(end);
                    self.next = end;
                }
                FrameProbe::Frame { .. } | FrameProbe::Skippable { .. } => group.settled = true,
                _ => break,
            }
            group.stored.end = self.next;
        }
        Ok(Some(group).filter(|group| !group.stored.is_empty()))
    }
}

/// One scan of a compressed log, whose state all decoding threads share.
struct FrameScanner<'a> {
    file: &'a Arc<File>,
    len: u64,
    cache: &'a Cache,
    known: FxHashMap<u128, TextStats>,
    tap: Option<&'a Tap>,
    /// The bytes of text that may still go into the cache. Once they are spent nothing more is cached, since readers
    /// want the start of a log first.
    to_offer: AtomicU64,
    /// The bytes of text that may still be decoded, over all threads and retries.
    decode_budget: AtomicU64,
}

/// The buffers that a thread reuses from one group to the next.
struct ThreadBuffers<'a> {
    stored: FileSource<'a>,
    text: Vec<u8>,
}

impl<'a> FrameScanner<'a> {
    fn new(file: &'a Arc<File>, len: u64, earlier: &[Chunk], cache: &'a Cache) -> Self {
        let sound = earlier.iter().filter(|chunk| chunk.kind == ChunkKind::Frames);
        Self {
            file,
            len,
            cache,
            tap: None,
            known: sound.map(|chunk| (chunk.hash, chunk.measure)).collect(),
            to_offer: AtomicU64::new(cache.begin_scan() as u64),
            decode_budget: AtomicU64::new(MAX_TEXT + MAX_TEXT / 16),
        }
    }

    fn run(&self, index: &mut Index) -> Result<()> {
        let mut salvager = Salvager::new(self.file, self.len);
        let groups = Mutex::new(FrameGroups { stored: FileSource::new(self.file, self.len), next: 0 });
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
        // Among intact frames, a frame that needs a dictionary or a huge window has a flipped bit. If no frame is
        // intact, the log was probably written with that setting.
        let is_readable = index.chunks.iter().any(|chunk| chunk.kind == ChunkKind::Frames);
        match index.damaged().next().and_then(Chunk::damage).map(|damage| damage.cause) {
            Some(DamageCause::Dictionary) if !is_readable => Err(Limit::Dictionary.into()),
            Some(DamageCause::Window) if !is_readable => Err(Limit::Window.into()),
            _ => Ok(()),
        }
    }

    /// Decodes groups on all threads, until a group is damaged or none is left. Returns the groups in order.
    fn decode_groups(
        &self,
        groups: &Mutex<FrameGroups>,
        buffers: &mut ThreadBuffers,
    ) -> Result<Vec<(FrameGroup, Option<Chunk>)>> {
        let stop = AtomicBool::new(false);
        let done = Mutex::new(Vec::new());
        let step = |buffers: &mut ThreadBuffers| -> Result<bool> {
            let group = if stop.load(Relaxed) { None } else { groups.lock().next()? };
            let Some(group) = group else { return Ok(false) };
            let chunk = self.decode_group(&group, buffers).inspect_err(|_| stop.store(true, Relaxed))?;
            stop.fetch_or(chunk.is_none(), Relaxed);
            done.lock().push((group, chunk));
            Ok(!stop.load(Relaxed))
        };
        let work = |buffers: &mut ThreadBuffers| -> Result<()> {
            while step(buffers)? {}
            Ok(())
        };
        // The first group is decoded alone, because a small log, or a short run between faults, ends before a thread
        // could start.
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

    /// Returns the group's chunk, or `None` if any of its frames is damaged.
    fn decode_group(&self, group: &FrameGroup, buffers: &mut ThreadBuffers) -> Result<Option<Chunk>> {
        let stored = group.stored.clone();
        let stretch = self.tap.map(|tap| tap.begin(stored.clone()));
        if stored.end - stored.start <= SMALL_CHUNK {
            buffers.stored.at_least(stored.start, (stored.end - stored.start) as usize)?;
        }
        let hash = buffers.stored.hash(stored.clone())?;
        let (kind, measure) = match self.known.get(&hash) {
            _ if group.ends.is_empty() => (ChunkKind::Skippable, Some(TextStatsBuilder::default().finish())),
            Some(&measure) => (ChunkKind::Frames, Some(measure)),
            None => (ChunkKind::Frames, self.measure(stored.clone(), Some(hash), buffers)?),
        };
        if let Some(mut stretch) = stretch {
            stretch.is_sound = measure.is_some();
        }
        let chunk = measure.map(|measure| Chunk::new(kind, stored, hash, measure, group.ends.len() as u64));
        Ok(chunk.map(|chunk| Chunk { settled: group.settled, ..chunk }))
    }

    /// Returns a chunk of the frames that come before the first damaged frame of a group.
    fn sound_start(&self, mut group: FrameGroup, buffers: &mut ThreadBuffers) -> Result<Option<Chunk>> {
        let (mut start, mut sound) = (group.stored.start, 0);
        // The last frame need not be tried, because it must be the damaged frame if all the others are intact.
        while sound + 1 < group.ends.len() && self.measure(start..group.ends[sound], None, buffers)?.is_some()
        {
            start = group.ends[sound];
            sound += 1;
        }
        if sound == 0 {
            return Ok(None);
        }
        group.ends.truncate(sound);
        self.decode_group(&FrameGroup { stored: group.stored.start..start, settled: false, ..group }, buffers)
    }

    /// Decodes frames, and offers their text to the cache under `key`. Returns `None` if any frame is damaged.
    fn measure(
        &self,
        stored: Range<u64>,
        key: Option<u128>,
        buffers: &mut ThreadBuffers,
    ) -> Result<Option<TextStats>> {
        let mut measuring = TextStatsBuilder::default();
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
        Ok((decoder.end() == Some(DecodeEnd::Sound)).then(|| measuring.finish()))
    }

    fn take_piece(
        &self,
        measuring: &mut TextStatsBuilder,
        start: u64,
        key: Option<u128>,
        number: u64,
        text: &[u8],
    ) -> Result<()> {
        let spend = |budget: &AtomicU64| {
            budget.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(text.len() as u64))
        };
        spend(&self.decode_budget).map_err(|_| Limit::Text)?;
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

    fn buffers(&self) -> ThreadBuffers<'a> {
        ThreadBuffers { stored: FileSource::new(self.file, self.len), text: Vec::new() }
    }
}
