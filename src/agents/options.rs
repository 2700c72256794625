//! Holds the options that decide how logs are judged.

use super::Homes;
pub use super::dsh::Release;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// This release must open the logs (`--harness`).
    pub target: Release,
    /// These event types are accepted although no known release has them (`--known-type`).
    pub known_types: Vec<String>,
    /// If this is true, only the rules about JSON apply (`--rules json`).
    pub json_only: bool,
    /// The logs are used on this system (`--platform`).
    pub platform: Platform,
    /// If this is true, the rules do not check that a session's working directory exists. A mount must not check
    /// that, because the directory may be inside the mount.
    pub skips_cwd: bool,
    /// If this is true, a session that its agent has open is not refused. Only a dry run sets it (`--as-if-closed`).
    pub ignores_locks: bool,
    /// The rules look in these homes for what lies outside a log.
    pub homes: Homes,
}

/// The system whose rules for paths apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Posix,
    Windows,
}

impl Platform {
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };

    /// Returns the flags that a suggested command needs in order to judge paths by these rules.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            _ if self == Self::HOST => &[],
            Self::Posix => &["--platform", "posix"],
            Self::Windows => &["--platform", "windows"],
        }
    }

    /// Returns whether Node on this platform takes the path as absolute. On Windows that includes a path from the
    /// root of the current drive.
    pub fn is_absolute(self, path: &[u8]) -> bool {
        match (self, path) {
            (_, [b'/', ..]) | (Self::Windows, [b'\\', ..]) => true,
            (Self::Windows, [drive, b':', b'/' | b'\\', ..]) => drive.is_ascii_alphabetic(),
            _ => false,
        }
    }
}

impl Default for Platform {
    fn default() -> Self {
        Self::HOST
    }
}

impl Options {
    /// Returns the flags that make a suggested command judge a log as these options do.
    pub fn flags(&self) -> Vec<String> {
        let release =
            (self.target != Release::default()).then(|| ["--harness".to_owned(), self.target.to_string()]);
        release
            .into_iter()
            .flatten()
            .chain(self.platform.flags().iter().map(|&flag| flag.to_owned()))
            .collect()
    }

    /// Returns the agent whose rules judge a log of `agent`. Under `--rules json` that is the generic agent.
    pub fn judge<'a>(&self, agent: &'a dyn super::Agent) -> &'a dyn super::Agent {
        if self.json_only { super::FALLBACK } else { agent }
    }
}
