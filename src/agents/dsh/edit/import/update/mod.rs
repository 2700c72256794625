//! Plans `import --update`, with which two machines that import from each other come to hold every turn of both.
//!
//! An incoming session is compared with each copy of its conversation in the root, by the ids of their messages. The
//! closest copy takes the new rows if it has no turns of its own. Otherwise they go into a *twin*: a new session that
//! starts with the rows that both have. A second update finds each turn in one of the copies, and so changes nothing.
//!
//! The rows that both have always come from the root's log, so an edit or a redaction there stays. A turn that was
//! dropped from the end, or a quarantined session, looks like one that never arrived. The history tells them apart.
//!
//! | Module | Job |
//! |---|---|
//! | `lineage`, `copies` | find the root's copies of a conversation, and their history |
//! | `overlap` | finds where two copies part |
//! | `choices` | compares their settings, and what they keep from the model |
//! | `decide` | chooses what to do |
//! | `steps`, `graft`, `twin` | make the text, and say what it is |

mod choices;
mod copies;
mod decide;
mod graft;
mod lineage;
mod overlap;
mod steps;
mod twin;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use self::copies::LocalSessions;
use self::decide::{Conversation, Decision};
use self::lineage::Lineage;
use self::overlap::LogCopy;
use super::Importer;
use super::incoming::{self, Incoming};
use super::redacted::RedactedSecrets;
use super::sources::ImportSource;
use crate::agents::dsh::unread;
use crate::agents::import::{ImportStep, LocalChange};
use crate::agents::{Host, Version};
use crate::error::{Error, Result};

/// An incoming session, and the argument that it came with.
struct Arrival<'a> {
    given: &'a Path,
    source: &'a ImportSource,
    session: Incoming,
}

pub fn plan(
    importer: &mut Importer,
    sources: &[(&Path, ImportSource)],
    changes: &[LocalChange],
) -> Result<Vec<ImportStep>> {
    let (host, job) = (importer.host, importer.job);
    let (mut arrivals, mut refusals) = (Vec::new(), Vec::new());
    for (given, source) in sources {
        for session in incoming::readable_sessions(host, given, &source.logs, &mut refusals)? {
            let unread = unread_generations(host, &session);
            arrivals.extend([session].into_iter().chain(unread).map(|session| Arrival {
                given,
                source,
                session,
            }));
        }
    }
    let logs = importer.taken.values().map(|holder| holder.log.as_path());
    let local = LocalSessions::new(job.root, logs, changes);

    let mut by_lineage: BTreeMap<Lineage, Vec<usize>> = BTreeMap::new();
    for (index, arrival) in arrivals.iter().enumerate() {
        by_lineage.entry(Lineage::of(&arrival.session.header.id)).or_default().push(index);
    }
    let mut secrets = RedactedSecrets::default();
    for arrival in &arrivals {
        (job.may_go_on)(arrival.given)?;
        let header = &arrival.session.header;
        // A fork has the rows of its parent, so it shows what was redacted there even if it comes alone.
        let parent = header.parent.as_deref().filter(|_| !header.is_subagent).map(Lineage::of);
        let lineages = parent.filter(|parent| !by_lineage.contains_key(parent)).into_iter();
        let copies = lineages.chain([Lineage::of(&header.id)]).flat_map(|lineage| local.of(lineage));
        // The turn that had the secret may have been dropped too, and is then only in a former log.
        let logs = copies.flat_map(|(_, session)| session.log.iter().chain(&session.former_logs));
        // A log that cannot be opened is reported when its session is decided.
        for own in logs.filter_map(|log| host.open(log).ok()) {
            secrets.learn(&own, &host.open(arrival.session.newest_log())?)?;
        }
    }

    let mut decisions = BTreeMap::new();
    for (lineage, indexes) in by_lineage {
        (job.may_go_on)(arrivals[indexes[0]].given)?;
        let conversation = Conversation::open(importer, &local, &secrets, lineage);
        match conversation.and_then(|conversation| decide_all(importer, conversation, &arrivals, &indexes)) {
            Ok(decided) => {
                decisions.extend(decided.into_iter().map(|(index, decision)| (index, Ok(decision))))
            }
            Err(error) => decisions.extend(indexes.into_iter().map(|index| (index, Err(error.clone())))),
        }
    }
    let decided: Vec<_> = arrivals.into_iter().zip(decisions.into_values()).collect();
    let mut steps = steps::of(importer, decided)?;
    steps.extend(refusals.into_iter().map(ImportStep::Refuse));
    Ok(steps)
}

/// Decides about the arrivals at these indexes, which are copies of one conversation. Each log of the root takes rows
/// from only one of them, so those with the id of such a log come first, and then those that have the most to give.
fn decide_all(
    importer: &Importer,
    mut conversation: Conversation,
    arrivals: &[Arrival],
    indexes: &[usize],
) -> Result<Vec<(usize, Decision)>> {
    let open = |&index: &usize| {
        Ok::<_, Error>((index, LogCopy::open(importer.host, arrivals[index].session.newest_log())?))
    };
    let mut copies = indexes.iter().map(open).collect::<Result<Vec<_>>>()?;
    copies.sort_by_cached_key(|(_, LogCopy { header, messages, .. })| {
        Reverse((importer.has_session(&header.id), header.format, messages.dialogue_count()))
    });
    let decide =
        |(index, copy): (usize, _)| Ok((index, conversation.decide(&arrivals[index].session, copy)?));
    copies.into_iter().map(decide).collect()
}

/// Returns, as sessions of their own, the older generations in which an older release has gone on after the upgrade.
fn unread_generations(host: &dyn Host, session: &Incoming) -> Vec<Incoming> {
    let open = |format: u32| -> Option<Version> { host.open(&session.logs[&format].file).ok() };
    let unread = session.logs.range(..session.header.format).filter_map(|(&format, log)| {
        unread::find(&open(session.header.format)?, &open(format)?).ok()??;
        let header = super::Header { format, ..session.header.clone() };
        Some(Incoming {
            header,
            logs: BTreeMap::from([(format, log.clone())]),
            left_out: None,
            warnings: Vec::new(),
        })
    });
    unread.collect()
}
