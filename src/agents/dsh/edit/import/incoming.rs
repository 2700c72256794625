//! Groups the logs of an import into sessions, computes digests to compare them by, and writes their text under a
//! new id or directory.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use memchr::memmem;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::attachments::{self, Reference};
use super::sources::Log;
use crate::agents::dsh::container::unterminated_row;
use crate::agents::dsh::edit::header::Header;
use crate::agents::dsh::edit::relocate::set_cwd;
use crate::agents::dsh::edit::rows::{each_line, refusal, spool};
use crate::agents::dsh::model::{Event, EventKind};
use crate::agents::edit::LazyText;
use crate::agents::timeline::{self, Wanted};
use crate::agents::{self, Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Context, Error, Result};
use crate::error_code::ErrorCode;
use crate::printable::{Printable, count};
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::{Splice, quoted};
use crate::rows::{BOM, is_utf16};
use crate::rule::Rule;

/// No text holds an id of this length by chance, so such an id is replaced wherever it occurs. That matters because
/// the model addresses its subagents by the ids that it has been told.
const UNMISTAKABLE_ID: usize = 32;

/// A map from old session ids to new ones.
pub type Renames = BTreeMap<String, String>;

pub struct Incoming {
    /// This is the header of the newest generation.
    pub header: Header,
    /// The key is the log's format.
    pub logs: BTreeMap<u32, Log>,
    /// If a log came both compressed and plain, with different events, this is the copy that is left out.
    pub left_out: Option<PathBuf>,
    pub warnings: Vec<String>,
}

impl Incoming {
    pub fn newest_log(&self) -> &Path {
        &self.logs[&self.header.format].file
    }

    /// Names the session in a report.
    pub fn name(&self) -> String {
        format!(
            "the {} {}",
            if self.header.is_subagent { "subagent" } else { "session" },
            Printable(&self.header.id)
        )
    }
}

/// Works like [`sessions`], but leaves out each log that has no usable header, and adds its error to `refusals`.
pub fn readable_sessions(
    host: &dyn Host,
    given: &Path,
    logs: &[Log],
    refusals: &mut Vec<Error>,
) -> Result<Vec<Incoming>> {
    let is_readable = |found: &&Log| {
        let header = host.open(&found.file).and_then(|log| header_of(&log, given));
        header.map_err(|error| refusals.push(error)).is_ok()
    };
    sessions(host, given, &Vec::from_iter(logs.iter().filter(is_readable).cloned()))
}

/// Groups logs into sessions, with each parent ahead of its subagents.
pub fn sessions(host: &dyn Host, given: &Path, logs: &[Log]) -> Result<Vec<Incoming>> {
    let mut sessions: BTreeMap<(&str, String), Incoming> = BTreeMap::new();
    for found in logs {
        let log = host.open(&found.file)?;
        let header = header_of(&log, given)?;
        let new = || Incoming {
            header: header.clone(),
            logs: BTreeMap::new(),
            left_out: None,
            warnings: Vec::new(),
        };
        let session = sessions.entry((found.folder(), header.id.clone())).or_insert_with(new);
        if let Some(twin) = session.logs.get(&header.format) {
            let twin = host.open(&twin.file)?;
            // A compressed log is listed after its decoded copy, so it wins a tie.
            let is_fuller = rows_of(&log)? >= rows_of(&twin)?;
            let (taken, left) = if is_fuller { (&log, &twin) } else { (&twin, &log) };
            if let Some(warning) = twin_warning(taken, left, given)? {
                session.warnings.push(warning);
                session.left_out = Some(left.path.clone());
            }
            if !is_fuller {
                continue;
            }
        }
        session.logs.insert(header.format, found.clone());
        if header.format >= session.header.format {
            session.header = header;
        }
    }
    let mut sessions: Vec<_> = sessions.into_values().collect();
    let parents: BTreeMap<_, _> = sessions
        .iter()
        .filter_map(|one| Some((one.header.id.clone(), one.header.delegated_by()?.to_owned())))
        .collect();
    let depth = |id: &String| {
        std::iter::successors(parents.get(id), |id| parents.get(*id)).take(parents.len()).count()
    };
    sessions.sort_by_cached_key(|session| depth(&session.header.id));
    Ok(sessions)
}

fn rows_of(log: &Version) -> Result<u64> {
    let mut rows = 0;
    each_row(log, |_, _, row| rows += u64::from(row.is_some()))?;
    Ok(rows)
}

/// Returns a warning that one of two copies of a log is left out, or `None` if both have the same events.
fn twin_warning(taken: &Version, left: &Version, given: &Path) -> Result<Option<String>> {
    let events = |log| digest(log, &Renames::new(), &mut BTreeSet::new());
    let (more, fewer) = (count(rows_of(taken)?, "row"), count(rows_of(left)?, "row"));
    // A file that was unpacked from a zip is gone after the import, so no command can name it.
    let way = match left.path.starts_with(given) {
        true => format!("run `{}`", CommandLine::on("import", &left.path)),
        false => "import that file alone".to_owned(),
    };
    Ok((events(taken)? != events(left)?).then(|| {
        format!("its log came twice: the one with {more} is taken, and the one with {fewer} is left out; to have that too, {way}")
    }))
}

fn header_of(log: &Version, given: &Path) -> Result<Header> {
    let mut first = log.first_row()?;
    if log.text.len() == 0 {
        first = unterminated_row(log).doing("read it", &log.path)?.unwrap_or_default();
    }
    Header::parse(&first).ok_or_else(|| {
        let shown = super::source_of(&log.path, given);
        if let Some(other) = agents::ALL.iter().find(|agent| agent.editor().is_none() && agent.is_header(&first)) {
            return refusal(shown, ErrorCode::Unsupported, format!("`import` is for DSH only, and this is a log of {}", other.name()));
        }
        match is_utf16(&first) {
            true => refusal(shown, Rule::Header, "it is UTF-16").with_hint("save it as UTF-8"),
            false => refusal(shown, Rule::Header, "it does not start with the header of a session of DSH's")
                .with_hint("if its header is lost, put it in a session's folder in the root and run `sessionfs repair`"),
        }
    })
}

/// Works like `each_line`, but ignores what editors change: a byte order mark, white space, blank lines and a
/// missing final newline.
pub fn each_row(log: &Version, mut visit: impl FnMut(u64, &[u8], Option<Value<'_>>)) -> Result<()> {
    let mut scanner = Scanner::default();
    let mut tidy =
        |line, text: &[u8], row: Option<Value<'_>>| match text.strip_prefix(BOM).unwrap_or(text).trim_ascii()
        {
            [] => {}
            bare if bare.len() == text.len() && row.is_some() => visit(line, text, row),
            bare => visit(line, bare, scanner.scan(bare).ok().as_ref().map(|document| document.root())),
        };
    each_line(log, |line, text, row| {
        tidy(line, text, row);
        Ok(())
    })?;
    unterminated_row(log)
        .doing("read it", &log.path)?
        .inspect(|last| tidy(log.text.index().rows() + 1, last, None));
    Ok(())
}

/// Returns a hash of the log's events, after applying `renames`. It does not depend on how the JSON is spelled. The
/// attachments that the log names are added to `references`.
pub fn digest(log: &Version, renames: &Renames, references: &mut BTreeSet<Reference>) -> Result<u128> {
    let (mut hasher, mut scanner) = (Xxh3Default::new(), Scanner::default());
    let format = Header::parse(&log.first_row()?).map_or(0, |header| header.format);
    each_row(log, |line, text, row| {
        row.inspect(|&row| attachments::collect(row, references));
        let renamed = row.and_then(|row| renamed(row, Splice::new(row), format, renames));
        let fingerprint = match (renamed, row) {
            _ if line == 1 => 0,
            (Some(text), _) => scanner.scan(&text).map_or(0, |document| document.root().fingerprint()),
            (None, Some(row)) => row.fingerprint(),
            (None, None) => xxh3_64(text),
        };
        hasher.update(&fingerprint.to_le_bytes());
    })?;
    Ok(hasher.digest128())
}

/// Returns a hash that is the same for a log and for its upgrade, although the upgrade spells and numbers the rows
/// anew and adds some of its own. It covers all that was said, the titles, the attachments, and when the session
/// began and last changed.
pub fn digest_across_formats(log: &Version, renames: &Renames) -> Result<u128> {
    let mut hasher = Xxh3Default::new();
    let about = timeline::read(log, Wanted::ENTRIES, |event| {
        if let timeline::TimelineItem::Entry(entry) = event
            && (entry.kind != timeline::EntryKind::Note || entry.label == "title")
            && !entry.text.is_empty()
        {
            let tool = (entry.kind == timeline::EntryKind::Call).then_some(&entry.subject);
            let text = rename_in_text(entry.text, renames);
            (entry.kind.name(), tool, text).hash(&mut hasher);
        }
        Ok::<_, Error>(())
    })?;
    (about.created, about.updated, attachments::named_after(log, 0)?).hash(&mut hasher);
    Ok(hasher.digest128())
}

pub fn rename_in_text(text: String, renames: &Renames) -> String {
    renames
        .iter()
        .filter(|(old, _)| is_unmistakable(old))
        .fold(text, |text, (old, new)| text.replace(old, new))
}

fn is_unmistakable(id: &str) -> bool {
    id.len() >= UNMISTAKABLE_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// The new ids and the new directory that the rows of a log get.
#[derive(Clone)]
pub struct Relabel {
    /// This is the header of the log as it is.
    pub header: Header,
    pub renames: Renames,
    pub cwd: Option<String>,
}

impl Relabel {
    pub fn none(header: &Header) -> Self {
        Self { header: header.clone(), renames: Renames::new(), cwd: None }
    }

    /// Works like [`each_row`], and gives `visit` the rows as they are after the changes.
    pub fn each_row(
        &self,
        log: &Version,
        mut visit: impl FnMut(u64, &[u8], Option<Value<'_>>),
    ) -> Result<()> {
        let mut scanner = Scanner::default();
        each_row(log, |line, text, row| {
            let new = row.and_then(|row| {
                let mut splice = Splice::new(row);
                self.cwd.as_ref().inspect(|cwd| set_cwd(&mut splice, row, line, &self.header, cwd));
                renamed(row, splice, self.header.format, &self.renames)
            });
            match new {
                Some(new) => {
                    visit(line, &new, scanner.scan(&new).ok().as_ref().map(|document| document.root()))
                }
                None => visit(line, text, row),
            }
        })
    }

    pub fn text_of(self, log: PathBuf) -> LazyText {
        Box::new(move |host| spool(host, |out| self.each_row(&host.open(&log)?, |_, text, _| out.push(text))))
    }
}

/// Returns the row with `splice` and `renames` applied, or `None` if it stays as it is.
fn renamed<'a>(row: Value<'a>, mut splice: Splice<'a>, format: u32, renames: &Renames) -> Option<Vec<u8>> {
    let data = row.get("data");
    let ids = match Event::read(row, format).kind {
        _ if renames.is_empty() => Vec::new(),
        _ if row.get("type").is("session") => vec![row.get("id"), row.get("parentSession")],
        EventKind::Catalog => vec![data.get("childId")],
        _ => vec![data.get("sessionId"), data.get("owner"), data.get("childId")],
    };
    for id in ids {
        id.string().and_then(|old| renames.get(&old)).map(|new| splice.replace(id, quoted(new.as_bytes())));
    }
    let mut text = (!splice.is_empty()).then(|| splice.finish().into_owned());
    for (old, new) in renames.iter().filter(|(old, _)| is_unmistakable(old)) {
        let (now, mut replaced, mut copied) = (text.as_deref().unwrap_or(row.row()), Vec::new(), 0);
        for start in memmem::find_iter(now, old) {
            replaced.extend([&now[copied..start], new.as_bytes()].concat());
            copied = start + old.len();
        }
        if copied > 0 {
            replaced.extend_from_slice(&now[copied..]);
            text = Some(replaced);
        }
    }
    text
}
