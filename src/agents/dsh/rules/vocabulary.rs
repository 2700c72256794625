//! The known releases and the event types of each, from `data/vocabulary.json`.
//!
//! There, `formats[n]` lists how format n differs from the one before, and each release, newest
//! first, how its own vocabulary differs from that of its format.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use serde::Deserialize;

type Types = FxHashSet<&'static str>;

#[derive(Deserialize)]
struct Changes {
    adds: Vec<String>,
    drops: Vec<String>,
}

impl Changes {
    fn apply(&'static self, types: &mut Types) {
        types.extend(self.adds.iter().map(String::as_str));
        self.drops.iter().for_each(|name| _ = types.remove(name.as_str()));
    }
}

#[derive(Deserialize)]
struct ReleaseEntry {
    name: String,
    format: u32,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Deserialize)]
struct Vocabulary {
    formats: Vec<Changes>,
    releases: Vec<ReleaseEntry>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    serde_json::from_str(include_str!("data/vocabulary.json")).expect("the built-in vocabulary is valid")
});

/// The types that an upgrade accepts in a log of this format.
pub(super) fn format_types(format: u32) -> Types {
    let mut types = Types::default();
    VOCABULARY.formats.iter().take(format as usize + 1).for_each(|changes| changes.apply(&mut types));
    types
}

/// A harness release, such as `0.2.1rc2`. `Default` is the newest known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Release(usize);

impl Release {
    /// Newest first.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..VOCABULARY.releases.len()).map(Self)
    }

    pub fn name(self) -> &'static str {
        &VOCABULARY.releases[self.0].name
    }

    /// The format that it writes, and upgrades older logs to.
    pub fn format(self) -> u32 {
        VOCABULARY.releases[self.0].format
    }

    /// The newest release that writes this format.
    pub fn writing(format: u32) -> Option<Self> {
        Self::all().find(|release| release.format() == format)
    }

    /// The types that it accepts in a log of this format.
    pub(super) fn types(self, format: u32) -> Types {
        let mut types = format_types(format);
        if format == self.format() {
            VOCABULARY.releases[self.0].changes.apply(&mut types);
        }
        types
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the known releases are {}; for a newer one, name its new event types with --known-type",
    Release::all().map(Release::name).collect::<Vec<_>>().join(", ")
)]
pub struct UnknownRelease;

impl FromStr for Release {
    type Err = UnknownRelease;

    /// Takes PyPI's spelling and npm's: `0.2.1rc2`, `0.2.1-rc.2`.
    fn from_str(name: &str) -> Result<Self, UnknownRelease> {
        let name = name.replace("-rc.", "rc");
        Self::all().find(|release| release.name() == name).ok_or(UnknownRelease)
    }
}
