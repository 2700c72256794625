//! How logs are to be judged.

use super::Homes;
pub use super::dsh::Release;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `--harness`
    pub target: Release,
    /// `--known-type`
    pub known_types: Vec<String>,
    /// `--rules json`
    pub json_only: bool,
    /// `--platform`
    pub platform: Platform,
    /// Do not look whether a session's folder exists. A mount must not, since it may be inside the mount.
    pub skips_cwd: bool,
    /// The homes in which to look for what lies outside a log.
    pub homes: Homes,
}

/// Whose rules for paths apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Posix,
    Windows,
}

impl Platform {
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };

    /// The flags that a suggested command needs in order to judge paths by these rules.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            _ if self == Self::HOST => &[],
            Self::Posix => &["--platform", "posix"],
            Self::Windows => &["--platform", "windows"],
        }
    }

    /// As Node judges it there: on Windows a path from the root of the current drive is absolute too.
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
    /// The flags that make a suggested command judge a log as these options do.
    pub fn flags(&self) -> Vec<String> {
        let release =
            (self.target != Release::default()).then(|| ["--harness".to_owned(), self.target.to_string()]);
        release
            .into_iter()
            .flatten()
            .chain(self.platform.flags().iter().map(|&flag| flag.to_owned()))
            .collect()
    }

    /// The agent whose judgement counts for its log: `--rules json` sets it aside.
    pub fn judge<'a>(&self, agent: &'a dyn super::Agent) -> &'a dyn super::Agent {
        if self.json_only { super::FALLBACK } else { agent }
    }
}
