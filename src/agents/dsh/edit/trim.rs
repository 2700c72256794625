//! The `trim` command, which shortens tool results and pasted text, and can replace images with notes.
//!
//! No row is added or removed, so nothing is renumbered. DSH stores some texts more than once. How a text is
//! shortened depends on that text alone, so its copies stay equal.

use rustc_hash::FxHashSet;

use super::header::Header;
use super::remainder::{Remainder, Remainders};
use super::rows::{each_line, refuse_unterminated_row, spool};
use super::shorten::shorten;
use super::transcript::pastes_and_outputs;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, InboxSplice, OwnMessage, blocks_of_type, is_prompt};
use crate::agents::edit::{Edit, Limits, NewText};
use crate::agents::{Host, Version};
use crate::error::Result;
use crate::printable::count;
use crate::rows::json::{Scanner, Value, unescape};
use crate::rows::splice::{Splice, array, fill};

const DEEPEST: u32 = 8;

/// The state of one `trim` as it goes through a log.
struct Trimmer {
    format: u32,
    limits: Limits,
    remainders: Remainders,
    /// These are the results that were shortened, by the fingerprint of their id. A later result that prunes one of
    /// them must repeat its `meta`, so both are shortened in the same way.
    shortened: FxHashSet<u64>,
    /// This counts what was changed, leaving out copies.
    found: TrimCounts,
}

/// The numbers of texts that were shortened and images that were removed.
#[derive(Clone, Copy, Default)]
struct TrimCounts {
    texts: u64,
    images: u64,
}

pub fn trim(host: &dyn Host, log: &Version, limits: Limits) -> Result<Edit> {
    let format = Header::of_known_format(log)?.format;
    refuse_unterminated_row(log)?;
    let (remainders, shortened) = (Remainders::default(), FxHashSet::default());
    let mut trimmer = Trimmer { format, limits, remainders, shortened, found: TrimCounts::default() };
    let (mut rows, mut len) = (0, 0);
    let text = spool(host, |out| {
        each_line(log, |_, text, row| {
            let new = row.and_then(|row| trimmer.row(row));
            rows += u64::from(new.is_some());
            let text = new.as_deref().unwrap_or(text);
            len += text.len() as u64 + 1;
            out.push(text);
            Ok(())
        })
    })?;
    if rows == 0 {
        let images = if limits.removes_images { ", and there is no image" } else { "" };
        let summary = format!("no tool result or paste has over {} bytes{images}", limits.longest);
        return Ok(Edit { text: NewText::Unchanged, summary, warnings: Vec::new() });
    }
    let TrimCounts { texts, images } = trimmer.found;
    let images =
        if limits.removes_images { format!(" and {}", count(images, "image")) } else { String::new() };
    let (before, rows) = (log.text.len(), count(rows, "row"));
    let saved = before.saturating_sub(len);
    let summary =
        format!("{}{images} in {rows}, which saves {saved} of {before} bytes", count(texts, "text"));
    Ok(Edit { text: NewText::Whole(text), summary, warnings: Vec::new() })
}

impl Trimmer {
    /// Returns the trimmed row, or `None` if the row stays as it is.
    fn row(&mut self, row: Value<'_>) -> Option<Vec<u8>> {
        let event @ Event { kind, data, .. } = Event::read(row, self.format);
        let (is_original, mut splice) = (!event.is_replacement(), Splice::new(row));
        let mut found = TrimCounts::default();
        match kind {
            EventKind::UserMessage if OwnMessage::of(&event) == Some(OwnMessage::Transcript) => {
                self.transcript(&mut splice, event.message())
            }
            EventKind::UserMessage | EventKind::Steering => {
                found = self.user_message(&mut splice, event.message())
            }
            EventKind::Inbox => InboxSplice::read(data)
                .inserted
                .items()
                .for_each(|queued| _ = self.user_message(&mut splice, queued)),
            EventKind::ToolResult => {
                found = self.blocks(&mut splice, event.message().get("content"), true, 0);
                let id = event.message().get("id").fingerprint();
                if found.texts > 0 && is_original {
                    self.shortened.insert(id);
                }
                self.copies(&mut splice, data.get("meta"), self.shortened.contains(&id), 0);
            }
            EventKind::Dispatch => _ = self.blocks(&mut splice, data.get("content"), true, 0),
            EventKind::TitleRequest => self.copies(&mut splice, data.get("messages"), false, 0),
            EventKind::CompactionSummary | EventKind::CompactionPrune => {
                self.remainders.compacted_by(&event).restate(&mut splice, data)
            }
            // The row would name images that are gone, but removing it would renumber the log. So it gets a type that
            // DSH ignores.
            EventKind::ImageOffload if self.limits.removes_images => {
                splice.set(row, "type", r#""plugin:sessionfs/image-offload""#);
                splice.set(row, "ignorable", "true");
            }
            _ => {}
        }
        if is_original {
            self.found.texts += found.texts;
            self.found.images += found.images;
        }
        let new = (!splice.is_empty()).then(|| splice.finish().into_owned());
        if kind.is_message() {
            let shortened = |new| {
                Some(Remainder::kept(
                    &Event::read(Scanner::default().scan(new).ok()?.root(), self.format),
                    true,
                ))
            };
            let remainder =
                new.as_deref().and_then(shortened).unwrap_or_else(|| Remainder::kept(&event, false));
            self.remainders.place(&event, remainder);
        }
        new
    }

    /// Trims a user message. Its text is shortened only if it is a prompt, a relay or a notice, because the model
    /// needs instructions and summaries whole.
    fn user_message<'a>(&self, splice: &mut Splice<'a>, message: Value<'a>) -> TrimCounts {
        self.blocks(splice, message.get("content"), is_paste(message), 0)
    }

    /// Trims the message of a flattened turn. Each prompt and output in it is shortened by itself, so the labels stay.
    fn transcript<'a>(&self, splice: &mut Splice<'a>, message: Value<'a>) {
        for text in blocks_of_type(message, "text").map(|block| block.get("text")) {
            let old = text.escaped().unwrap_or_default();
            let mut new = old.to_vec();
            for span in pastes_and_outputs(old).into_iter().rev() {
                if let Some(shortened) = shorten(&[&old[span.clone()]], self.limits.longest) {
                    new.splice(span, shortened.concat());
                }
            }
            if new != old {
                splice.replace(text, fill("\"$\"", &[&new]));
            }
        }
        for image in blocks_of_type(message, "image").filter(|_| self.limits.removes_images) {
            splice.replace(image, image_note(image));
        }
    }

    /// Trims a list of content blocks. Their texts are shortened together, and only if `shortens` is true.
    fn blocks<'a>(
        &self,
        splice: &mut Splice<'a>,
        blocks: Value<'a>,
        shortens: bool,
        depth: u32,
    ) -> TrimCounts {
        let text_of = |block: Value<'a>| block.get("text").escaped().filter(|_| block.get("type").is("text"));
        let texts: Vec<_> = blocks.items().filter(|_| shortens).filter_map(text_of).collect();
        let mut shortened = shorten(&texts, self.limits.longest).map(Vec::into_iter);
        let mut found = TrimCounts { texts: shortened.is_some().into(), images: 0 };
        let is_image = |block: Value<'a>| self.limits.removes_images && block.get("type").is("image");
        if shortened.is_none() && !blocks.items().any(is_image) {
            // Up to format 3, the blocks of a result lie inside a `tool-result` block.
            for wrapper in
                blocks.items().filter(|block| depth < DEEPEST && block.get("type").is("tool-result"))
            {
                let inner = self.blocks(splice, wrapper.get("content"), shortens, depth + 1);
                found = TrimCounts { texts: found.texts + inner.texts, images: found.images + inner.images };
            }
            return found;
        }
        let new = blocks.items().filter_map(|block| {
            if is_image(block) {
                found.images += 1;
                return Some(image_note(block));
            }
            let Some(text) = text_of(block).and_then(|_| shortened.as_mut()?.next()) else {
                return Some(block.raw().to_vec());
            };
            let mut own = Splice::new(block);
            own.replace(block.get("text"), fill("\"$\"", &[&text]));
            // Providers refuse an empty text block, so it is left out.
            (!text.is_empty()).then(|| own.finish_part(block))
        });
        splice.replace(blocks, array(new.collect::<Vec<_>>()));
        found
    }

    /// Shortens each string in a value that repeats a text. With `cuts_lists`, a long list keeps only its start,
    /// because DSH repeats a file that was read as a list of lines.
    fn copies<'a>(&self, splice: &mut Splice<'a>, value: Value<'a>, cuts_lists: bool, depth: u32) {
        let room = self.limits.longest / 2;
        if value.raw().len() <= room || depth > DEEPEST {
            return;
        }
        if let Some(text) = value.escaped() {
            let shortened = shorten(&[text], if cuts_lists { room } else { self.limits.longest });
            shortened.map(|texts| splice.replace(value, fill("\"$\"", &[&texts.concat()])));
        } else if cuts_lists && value.is_array() {
            let mut size = 2;
            let fits = |item: &&[u8]| {
                size += item.len() + 1;
                size <= room
            };
            splice.replace(value, array(value.items().map(Value::raw).take_while(fits)));
        } else {
            let children = value.members().map(|member| member.value).chain(value.items());
            children.for_each(|child| self.copies(splice, child, cuts_lists, depth + 1));
        }
    }
}

fn is_paste(message: Value<'_>) -> bool {
    let form = message.get("source").get("form");
    is_prompt(message) || form.is("relay") || form.is("notice")
}

/// Returns the blocks of a message. Up to format 3, those of a result lie inside a `tool-result` block.
fn blocks_of<'a>(event: &Event<'a>) -> impl Iterator<Item = Value<'a>> + use<'a> {
    event.message().get("content").items().flat_map(|block| block.get("content").items().chain([block]))
}

/// Returns the sizes in bytes of the texts in a message that `trim` shortens if they are too long.
pub fn sizes_of_texts(event: &Event<'_>) -> impl Iterator<Item = u64> + use<> {
    let texts = blocks_of(event)
        .filter(|block| block.get("type").is("text"))
        .filter_map(|it| it.get("text").escaped());
    let size = |escaped: &[u8]| unescape(escaped).len() as u64;
    let sizes: Vec<_> = match event.kind {
        _ if OwnMessage::of(event) == Some(OwnMessage::Transcript) => texts
            .flat_map(|text| pastes_and_outputs(text).into_iter().map(|span| size(&text[span])))
            .collect(),
        EventKind::ToolResult => vec![texts.map(size).sum()],
        EventKind::UserMessage | EventKind::Steering if is_paste(event.message()) => {
            vec![texts.map(size).sum()]
        }
        _ => Vec::new(),
    };
    sizes.into_iter()
}

/// Returns the sum of the sizes that a message states for its images.
pub fn size_of_images(event: &Event<'_>) -> u64 {
    let images = blocks_of(event).filter(|block| block.get("type").is("image"));
    images.map(|image| image.get("attachment").get("bytes").count().unwrap_or(1)).fold(0, u64::saturating_add)
}

fn image_note(block: Value<'_>) -> Vec<u8> {
    let name = block.get("attachment").get("name").escaped().map(|name| [b" ", name].concat());
    fill(r#"{"type":"text","text":"[sessionfs removed the image$]"}"#, &[&name.unwrap_or_default()])
}
