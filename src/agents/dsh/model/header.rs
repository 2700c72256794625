//! The header is the first row of a log. It names the session, its format, its directory and its parent.

use crate::agents::dsh::names::session_folder;
use crate::rows::BOM;
use crate::rows::json::{Member, Scanner, Value};

/// The members of a header as they are stored, whatever they hold.
#[derive(Clone, Copy)]
pub struct HeaderRow<'a> {
    pub type_name: Value<'a>,
    pub version: Value<'a>,
    pub id: Value<'a>,
    pub created_at: Value<'a>,
    pub delegation_depth: Value<'a>,
    pub cwd: Value<'a>,
    pub parent: Value<'a>,
    pub agent_preset: Value<'a>,
    pub origin: Value<'a>,
    pub is_seeded: Value<'a>,
    pub seed_length: Value<'a>,
}

impl<'a> HeaderRow<'a> {
    pub fn read(row: Value<'a>) -> Self {
        Self::read_with(row, |_| {})
    }

    /// Passes `other` each member that a header should not have.
    pub fn read_with(row: Value<'a>, other: impl FnMut(Member<'a>)) -> Self {
        let keys = [
            "type",
            "version",
            "id",
            "createdAt",
            "delegationDepth",
            "cwd",
            "parentSession",
            "agentPreset",
            "origin",
            "isSeeded",
            "seedLength",
        ];
        let [
            type_name,
            version,
            id,
            created_at,
            delegation_depth,
            cwd,
            parent,
            agent_preset,
            origin,
            is_seeded,
            seed_length,
        ] = row.pick(keys, other);
        Self {
            type_name,
            version,
            id,
            created_at,
            delegation_depth,
            cwd,
            parent,
            agent_preset,
            origin,
            is_seeded,
            seed_length,
        }
    }

    /// Scans a row, which may start with a byte order mark, and shows it to `look`. Returns `None` if it is not JSON.
    pub fn scan<T>(row: &[u8], look: impl FnOnce(HeaderRow<'_>) -> T) -> Option<T> {
        let row = row.strip_prefix(BOM).unwrap_or(row);
        Some(look(HeaderRow::read(Scanner::default().scan(row).ok()?.root())))
    }

    /// Whether the row has the members that tell a DSH header from the first row of any other log.
    pub fn is_recognisable(&self) -> bool {
        self.type_name.is("session") && self.version.exists() && self.created_at.exists()
    }

    pub fn format(&self) -> Option<u32> {
        self.version.count()?.try_into().ok()
    }

    /// Whether its parent started the session as a subagent. Any other session with a parent is a fork.
    pub fn is_subagent(&self) -> bool {
        self.origin.is("subagent")
    }
}

/// A header that has what it takes to give its session a place in a root: an id and a format.
#[derive(Clone, Debug)]
pub struct Header {
    pub id: String,
    pub format: u32,
    /// The time in milliseconds since 1970.
    pub created_at: Option<i64>,
    pub cwd: Option<String>,
    pub parent: Option<String>,
    pub is_subagent: bool,
    /// Up to format 1, the header says how many events are inherited from the parent.
    pub seed_length: Option<u64>,
}

impl Header {
    pub fn parse(row: &[u8]) -> Option<Self> {
        HeaderRow::scan(row, |row| {
            row.type_name.is("session").then_some(Self {
                id: row.id.string().filter(|id| (1..=255).contains(&session_folder(id).len()))?,
                format: row.format()?,
                created_at: row.created_at.integer(),
                cwd: row.cwd.string(),
                parent: row.parent.string(),
                is_subagent: row.is_subagent(),
                seed_length: row.seed_length.count(),
            })
        })?
    }

    /// The session that this one is a subagent of.
    pub fn delegated_by(&self) -> Option<&str> {
        self.parent.as_deref().filter(|_| self.is_subagent)
    }
}
