//! Tells which of the attachments that a run added must stay when the run is taken back.
//!
//! An attachment is stored once, under its hash. So if the agent or another run attaches the same bytes later, it
//! adds no file and depends on the one that this run added.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use regex::bytes::Regex;

use super::history::{Action, HistoryEntry};
use crate::agents::{self, Homes, Host, layout};
use crate::error::{Context, Result};
use crate::sys;

/// Returns the paths of the attachments of `run` that a log outside the run names, or that a later run may need.
pub(super) fn still_needed(host: &dyn Host, run: &[&HistoryEntry], all: &[HistoryEntry]) -> HashSet<PathBuf> {
    let added: Vec<_> = run.iter().filter(|entry| entry.receipt.action == Action::Attach).collect();
    let Some(first) = added.iter().min_by_key(|entry| entry.order) else { return HashSet::new() };
    let roots = roots_using(&host.options().homes, &first.receipt.path.0, run, all);

    // What a later run replaced or quarantined is in no root now, but an undo may bring it back.
    let has_later_run = all.iter().any(|later| {
        later.order > first.order
            && later.stands()
            && later.receipt.run != first.receipt.run
            && roots.iter().any(|root| sys::is_within(&later.receipt.path.0, root))
    });
    let hashes = added.iter().filter_map(|entry| entry.receipt.sha256_after.as_deref());
    let unused = match has_later_run {
        true => HashSet::new(),
        // A log that cannot be read may name any of them.
        false => unnamed(host, hashes.map(str::as_bytes).collect(), &roots, run).unwrap_or_default(),
    };
    let is_unused = |hash: &String| unused.contains(hash.as_bytes());
    let needed = added.iter().filter(|entry| !entry.receipt.sha256_after.as_ref().is_some_and(is_unused));
    needed.map(|entry| entry.receipt.path.0.clone()).collect()
}

/// Returns the roots whose logs may name the attachment at `path`.
fn roots_using(homes: &Homes, path: &Path, run: &[&HistoryEntry], all: &[HistoryEntry]) -> BTreeSet<PathBuf> {
    let root_of = |entry: &HistoryEntry| layout::store_root(&entry.receipt.path.0).map(Path::to_owned);
    let mut roots: BTreeSet<_> = all.iter().filter_map(root_of).collect();
    for agent in agents::ALL {
        roots.extend(path.ancestors().skip(1).filter_map(|folder| agent.root_in_home(homes, folder)));
        roots.extend(
            agent.default_roots(homes).iter().flatten().map(PathBuf::as_path).flat_map(sys::canonicalize),
        );
    }
    roots.retain(|root| {
        layout::attachments(homes, root).is_some_and(|attachments| sys::is_within(path, &attachments.folder))
    });
    roots.extend(run.iter().copied().filter_map(root_of));
    roots
}

/// Returns those of `hashes` that no log in `roots` names once `run` is taken back.
fn unnamed<'a>(
    host: &dyn Host,
    mut hashes: HashSet<&'a [u8]>,
    roots: &BTreeSet<PathBuf>,
    run: &[&HistoryEntry],
) -> Result<HashSet<&'a [u8]>> {
    let own: HashSet<_> =
        run.iter().filter(|entry| entry.receipt.is_creation()).map(|entry| &entry.now_at).collect();
    let mut earlier = HashMap::new();
    for entry in run.iter().filter(|entry| entry.receipt.action == Action::Import) {
        earlier.extend(entry.folder.text(entry.number).map(|kept| (&entry.now_at, kept)));
    }
    let any_hash = Regex::new("(?-u)[0-9a-f]{64}").expect("the pattern is valid");
    for root in roots.iter().filter(|root| root.exists()) {
        let found = layout::find(root).doing("list it", root)?;
        if let Some((folder, error)) = found.unlisted.into_iter().next() {
            return Err(error).doing("list it", &folder);
        }
        for path in found.logs.iter().filter(|log| !own.contains(log)) {
            if hashes.is_empty() {
                break;
            }
            let log = host.open(earlier.get(path).unwrap_or(path))?;
            let mut rows = log.text.rows();
            while let Some(row) = rows.next_row().doing("read it", path)? {
                any_hash.find_iter(row.bytes).for_each(|hash| _ = hashes.remove(hash.as_bytes()));
            }
        }
    }
    Ok(hashes)
}
