//! How logs are to be judged.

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
}

/// Whose rules for paths apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Posix,
    Windows,
}

impl Platform {
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };
}

impl Default for Platform {
    fn default() -> Self {
        Self::HOST
    }
}

impl Options {
    /// The agent whose judgement counts for its log: `--rules json` sets it aside.
    pub fn judge<'a>(&self, agent: &'a dyn super::Agent) -> &'a dyn super::Agent {
        if self.json_only { super::FALLBACK } else { agent }
    }
}
