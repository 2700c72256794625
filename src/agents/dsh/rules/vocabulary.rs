//! The known releases of DSH and what each of them reads, loaded from `data/vocabulary.json`.
//!
//! In that file, `formats[n]` lists how the event types of format n differ from those of the previous format. Each
//! release lists how its own types differ from its format's, and which other releases are treated as equal to it. The
//! first release is the default target, and the first release of each format is taken as that format's writer.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use serde::Deserialize;

type TypeNames = FxHashSet<&'static str>;

/// How a release talks to DeepSeek's models.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// The release sends what it can of a message, and checks nothing.
    ChatCompletions,
    /// The release fails on a block that it cannot send, and on a call or result without its partner.
    Messages,
}

/// The event types that a format or a release adds and drops.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct TypeChanges {
    adds: Vec<String>,
    drops: Vec<String>,
}

impl TypeChanges {
    fn apply(&'static self, types: &mut TypeNames) {
        types.extend(self.adds.iter().map(String::as_str));
        self.drops.iter().for_each(|name| _ = types.remove(name.as_str()));
    }
}

/// Something that later releases can do and an earlier release cannot.
#[derive(Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
enum Ability {
    SeqPairs,
    FileBlocks,
}

#[derive(Debug, Deserialize)]
struct ReleaseEntry {
    name: String,
    format: u32,
    protocol: Protocol,
    /// The releases that are treated as equal to this release. A plain version stands for all its prereleases.
    #[serde(default)]
    also: Vec<String>,
    #[serde(default)]
    lacks: Vec<Ability>,
    /// The models of DeepSeek that it sends images. The others get a text in an image's place.
    #[serde(default, rename = "image-models")]
    image_models: Vec<String>,
    /// The models of DeepSeek that it sends each change of the system prompt or the tools where that happened.
    #[serde(default, rename = "update-models")]
    update_models: Vec<String>,
    #[serde(flatten)]
    changes: TypeChanges,
}

/// What DSH's makers have announced since the newest release that can be tested.
#[derive(Debug, Deserialize)]
struct Newer {
    releases: Vec<String>,
    types: Vec<String>,
    origins: Vec<String>,
    /// For each event type, the members of `data` that no known release writes.
    members: BTreeMap<String, Vec<String>>,
    /// For each event type, the highest `data.version` that a known release writes.
    #[serde(rename = "versions-above")]
    versions_above: BTreeMap<String, u64>,
}

/// The signs, in the `data` of a known type, that a later release wrote the row.
#[derive(Clone, Copy, Debug)]
pub struct NewerSigns {
    pub version_above: u64,
    pub members: &'static [String],
}

#[derive(Debug, Deserialize)]
struct Vocabulary {
    formats: Vec<TypeChanges>,
    releases: Vec<ReleaseEntry>,
    /// The models of DeepSeek that any release comes with.
    models: Vec<String>,
    newer: Newer,
}

const SOURCE: &str = include_str!("data/vocabulary.json");

static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| serde_json::from_str(SOURCE).expect("the built-in vocabulary is valid"));

/// A release of DSH, such as `0.2.1rc2`. The default is the newest known release.
#[derive(Clone, Copy)]
pub struct Release {
    vocabulary: &'static Vocabulary,
    index: usize,
    is_newer: bool,
    /// If the release is running and has described itself, these are the event types that it says it knows.
    running_types: Option<&'static [String]>,
}

impl Release {
    /// Returns the releases that have rules of their own, starting with the default.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::default().siblings()
    }

    /// Returns the release by which to judge for a running DSH. Unlike `--harness`, this refuses no version: one that
    /// is not listed gets the rules of the newest known release.
    pub fn running(version: &str, event_types: Vec<String>) -> Self {
        let numbers = |version: &str| -> Vec<u64> {
            let parts = version.split(|character: char| !character.is_ascii_digit());
            parts.take(3).map_while(|part| part.parse().ok()).collect()
        };
        let without_suffix = || version.split(['-', '+']).next().unwrap_or(version).parse();
        let unlisted =
            Self { is_newer: numbers(version) > numbers(Self::default().name()), ..Self::default() };
        let release = version.parse().or_else(|_| without_suffix()).unwrap_or(unlisted);
        // A release is `Copy`, and a command makes only a few, so the list may live as long as the process.
        Self { running_types: Some(event_types.leak()), ..release }
    }

    /// Whether this is a running release that is later than all known ones, and so reads what later releases write.
    pub(super) fn reads_newer_rows(self) -> bool {
        self.is_newer && self.running_types.is_some()
    }

    /// Returns the event types that a running release knows beyond those that sessionfs lists for it. A log of an
    /// older format gets none, because an upgrade accepts only the types of that format.
    pub(super) fn added_types(self, format: u32) -> Vec<String> {
        let Some(running @ [_, ..]) = self.running_types.filter(|_| format == self.format()) else {
            return Vec::new();
        };
        let listed = self.types(format);
        running.iter().filter(|name| !listed.contains(name.as_str())).cloned().collect()
    }

    fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.vocabulary.releases.len()).map(move |index| Self {
            index,
            is_newer: false,
            running_types: None,
            ..self
        })
    }

    fn entry(self) -> &'static ReleaseEntry {
        &self.vocabulary.releases[self.index]
    }

    pub fn name(self) -> &'static str {
        &self.entry().name
    }

    /// Returns the format that this release writes, and to which it upgrades older logs.
    pub fn format(self) -> u32 {
        self.entry().format
    }

    pub fn protocol(self) -> Protocol {
        self.entry().protocol
    }

    /// Whether this release reads a pair `[first,last]` in `sourceEventSeqs`.
    pub fn has_seq_pairs(self) -> bool {
        !self.entry().lacks.contains(&Ability::SeqPairs)
    }

    pub fn has_file_blocks(self) -> bool {
        !self.entry().lacks.contains(&Ability::FileBlocks)
    }

    /// Whether it sends images to this model of DeepSeek. `None` for a model that only the user's settings know.
    pub fn sends_images_to(self, model: &str) -> Option<bool> {
        let is_in = |models: &[String]| models.iter().any(|known| known == model);
        is_in(&self.vocabulary.models).then(|| is_in(&self.entry().image_models))
    }

    /// The models of DeepSeek that are sent system and developer messages in the middle of a conversation.
    pub fn update_models(self) -> &'static [String] {
        &self.entry().update_models
    }

    /// Whether the user named a later release than sessionfs knows. The rules of the newest known release are then
    /// used, although the later release may read what those rules refuse.
    pub fn is_newer_than_known(self) -> bool {
        self.is_newer
    }

    /// Returns the newest format for which there are rules.
    pub(super) fn newest_format(self) -> u32 {
        self.vocabulary.releases[0].format
    }

    /// Returns the release that is taken as the writer of this format. That is `self` if `self` writes the format.
    pub(super) fn writer_of(self, format: u32) -> Option<Self> {
        std::iter::once(self).chain(self.siblings()).find(|release| release.format() == format)
    }

    /// Returns the event types that this release accepts in a log of this format.
    pub(super) fn types(self, format: u32) -> TypeNames {
        let mut types = TypeNames::default();
        self.vocabulary
            .formats
            .iter()
            .take(format as usize + 1)
            .for_each(|changes| changes.apply(&mut types));
        if format == self.format() {
            self.entry().changes.apply(&mut types);
        }
        types
    }

    /// Returns the event types that only a later release writes into a log of this format.
    pub(super) fn newer_types(self, format: u32) -> TypeNames {
        let announced = self.vocabulary.newer.types.iter().filter(|_| format == self.newest_format());
        let dropped = self.entry().changes.drops.iter().filter(|_| format == self.format());
        announced.chain(dropped).map(String::as_str).collect()
    }

    /// Returns the signs that a later release wrote an event of this type, or `None` if its `data` has no version.
    pub(super) fn newer_signs(self, name: &str, format: u32) -> Option<NewerSigns> {
        let newer = &self.vocabulary.newer;
        let members = newer.members.get(name).filter(|_| format == self.newest_format());
        Some(NewerSigns {
            version_above: *newer.versions_above.get(name)?,
            members: members.map_or(&[], Vec::as_slice),
        })
    }

    /// Returns the newest release that cannot read a pair `[first,last]`.
    pub(super) fn last_without_seq_pairs(self) -> Option<Self> {
        self.siblings().find(|release| !release.has_seq_pairs())
    }

    /// Returns the event types of this release's format that the release does not know.
    pub(super) fn lacked_types(self) -> &'static [String] {
        &self.entry().changes.drops
    }

    /// Returns the values of a header's `origin` that only a later release writes.
    pub(super) fn newer_origins(self, format: u32) -> impl Iterator<Item = &'static str> {
        self.vocabulary
            .newer
            .origins
            .iter()
            .filter(move |_| format == self.newest_format())
            .map(String::as_str)
    }

    /// Returns a release that writes a format after the newest. It is registered as a contributor would register it,
    /// and its format changes nothing.
    #[cfg(test)]
    pub(super) fn of_next_format() -> Self {
        let mut vocabulary: Vocabulary = serde_json::from_str(SOURCE).expect("the vocabulary is valid");
        let entry =
            serde_json::json!({"name": "9.0.0", "format": vocabulary.formats.len(), "protocol": "messages"});
        vocabulary.releases.insert(0, serde_json::from_value(entry).expect("the entry is valid"));
        vocabulary.formats.push(TypeChanges::default());
        Self { vocabulary: Box::leak(Box::new(vocabulary)), ..Self::default() }
    }
}

impl Default for Release {
    fn default() -> Self {
        Self { vocabulary: &VOCABULARY, index: 0, is_newer: false, running_types: None }
    }
}

/// Releases are equal if the same rules hold for them.
impl PartialEq for Release {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Release {}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The catalog compares this text to tell whether a cached state still holds, so it has all that affects a verdict.
impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} {:?}", (self.reads_newer_rows(), self.added_types(self.format())))
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the known releases, each with those taken as equal to it, are {}; {} are judged as the first. \
     For a newer one, name its new event types with --known-type",
    Release::all().map(with_equals).collect::<Vec<_>>().join(", "),
    VOCABULARY.newer.releases.join(" and ")
)]
pub struct UnknownRelease;

fn with_equals(release: Release) -> String {
    let is_version = |name: &str| version_of(name) == Some(name);
    let equals = release
        .entry()
        .also
        .iter()
        .map(|name| if is_version(name) { format!("any {name}") } else { name.clone() });
    format!("{release} ({})", equals.collect::<Vec<_>>().join(", "))
}

/// Returns the version without its prerelease part, such as `0.2.1` for `0.2.1rc2`, or `None` if that part is
/// malformed.
fn version_of(name: &str) -> Option<&str> {
    let Some(end) = name.find(['a', 'b', 'r']) else { return Some(name) };
    let number = ["a", "b", "rc"].iter().find_map(|stage| name[end..].strip_prefix(stage))?;
    number.parse::<u32>().ok().map(|_| &name[..end])
}

impl FromStr for Release {
    type Err = UnknownRelease;

    /// Accepts the spellings of PyPI, npm and the git tags: `0.2.1rc2`, `0.2.1-rc.2` and `dsh-v0.2.1-rc.2`.
    fn from_str(name: &str) -> Result<Self, UnknownRelease> {
        let name = name.trim().to_ascii_lowercase();
        let name = name.trim_start_matches("dsh-").trim_start_matches('v');
        let name = name.replace("-rc.", "rc").replace("-alpha.", "a").replace("-beta.", "b");
        let version = version_of(&name).ok_or(UnknownRelease)?;
        let named = |name: &str| {
            Self::all().find(|release| {
                release.name() == name || release.entry().also.iter().any(|also| also == name)
            })
        };
        let is_newer = VOCABULARY.newer.releases.iter().any(|newer| newer == version);
        let newer = is_newer.then(|| Self { is_newer, ..Self::default() });
        named(&name).or_else(|| named(version)).or(newer).ok_or(UnknownRelease)
    }
}

#[cfg(test)]
mod tests {
    use super::Release;

    #[test]
    fn releases_are_taken_in_every_spelling() {
        for (given, taken) in [
            ("0.2.1-rc.2", "0.2.1rc2"),
            ("dsh-v0.1.7-alpha.1", "0.2.1rc2"),
            ("0.1.5-rc.2", "0.1.5rc1"),
            ("0.1.2a3", "0.1.2rc1"),
            ("0.1.2-alpha.3", "0.1.2rc1"),
            ("0.1.1-rc.1", "0.1.1rc1"),
            ("0.1.0-rc.8", "0.1.1rc1"),
            ("0.1.0rc6", "0.1.0rc7"),
        ] {
            let release: Release = given.parse().expect(given);
            assert_eq!((release.name(), release.is_newer_than_known()), (taken, false), "{given}");
        }
        assert!("0.2.3-alpha.2".parse::<Release>().is_ok_and(Release::is_newer_than_known));
        for unknown in ["", "9.9.9", "0.1", "0.1.5rc", "0.1.5rcx", "0.1.3a1", "latest"] {
            assert!(unknown.parse::<Release>().is_err(), "{unknown}");
        }
    }
}
