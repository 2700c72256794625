//! `transcripts/PROJECT/NAME.md`: each conversation as Markdown. Its size is that of the text, which is made for it.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::per_version::PerVersion;
use super::projects::{self, Leaf, Projects};
use crate::agents::Version;
use crate::mount::context::MountContext;
use crate::mount::errno::{Errno, Result};
use crate::mount::root::regular;
use crate::mount::view::{AttributeSource, Found, Generated, GeneratedBytes, TreeEntry};
use crate::ops::render::{RenderError, markdown};
use crate::printable::Printable;
use crate::sys::Stamp;

/// The transcript of a longer log goes to a file without a name.
const LONGEST_IN_MEMORY: u64 = 1 << 20;
const TEXTS_KEPT: usize = 16;
const LENGTHS_KEPT: usize = 1 << 15;

struct Transcripts {
    context: Arc<MountContext>,
    texts: PerVersion<Arc<dyn GeneratedBytes>>,
    lengths: PerVersion<u64>,
}

pub fn top(context: &Arc<MountContext>, projects: &Arc<Projects>) -> TreeEntry {
    let (texts, lengths) = (PerVersion::new(TEXTS_KEPT), PerVersion::new(LENGTHS_KEPT));
    projects::top(projects, Arc::new(Transcripts { context: context.clone(), texts, lengths }))
}

impl Leaf for Transcripts {
    fn suffix(&self) -> &'static str {
        ".md"
    }

    fn of(self: Arc<Self>, log: &Path) -> Option<Found> {
        let inode = regular(log)?.ino();
        Some(Found {
            entry: TreeEntry::Generated(Arc::new(Transcript { all: self, log: log.to_owned() })),
            inode,
        })
    }
}

struct Transcript {
    all: Arc<Transcripts>,
    log: PathBuf,
}

impl Transcript {
    fn render(&self, log: &Version) -> Result<Arc<dyn GeneratedBytes>> {
        let write = |out: &mut dyn Write| -> Result<()> {
            let mut out = BufWriter::new(out);
            match markdown::write(&self.all.context.store.config.rules.homes, log, &mut out) {
                Ok(()) => Ok(out.flush()?),
                Err(RenderError::Log(error)) => Err(error.into()),
                Err(RenderError::Sink(error)) => Err(io::Error::into(error)),
            }
        };
        if log.text.len() <= LONGEST_IN_MEMORY {
            let mut text = Vec::new();
            write(&mut text).map(|()| Arc::new(text) as _)
        } else {
            let mut file = self.all.context.store.state.spool()?;
            write(&mut file).map(|()| Arc::new(file) as _)
        }
    }

    fn metadata(&self) -> Result<std::fs::Metadata> {
        regular(self.all.context.root.file_beneath(&self.log)?).ok_or(Errno::NOT_FOUND)
    }
}

impl Generated for Transcript {
    fn text(&self) -> Result<Arc<dyn GeneratedBytes>> {
        let Transcripts { context, texts, lengths } = &*self.all;
        let log = match context.store.open(context.root.file_beneath(&self.log)?) {
            Ok(log) => log,
            // One log that is no log, or is over a limit, must not fail a backup of the rest.
            Err(error) if self.metadata().is_ok() => {
                let why = Printable(error.to_string());
                return Ok(Arc::new(format!("# Unreadable session\n\n    {why}\n").into_bytes()));
            }
            Err(error) => return Err(error.into()),
        };
        let text = texts.get_or(&log, || self.render(&log))?;
        lengths.get_or(&log, || Ok(text.len())).map(|_| text)
    }

    fn len(&self) -> Result<u64> {
        let known = self.all.lengths.get(&self.log, Stamp::of(&self.metadata()?));
        known.map_or_else(|| Ok(self.text()?.len()), Ok)
    }

    fn attribute_source(&self) -> Result<AttributeSource> {
        self.metadata().map(AttributeSource::Of)
    }
}
