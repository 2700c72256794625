//! Finds the files that keep a sound session from the user, because they stop its agent from listing their root.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::agents::survey::{Item, Role, Survey};
use crate::agents::{Checker, Options, layout};
use crate::error::Result;
use crate::sys;

/// Adds to the survey each such file in the roots of its logs. No more than the header of a log is read.
pub fn add_blockers(survey: &mut Survey, options: &Options) -> Result<()> {
    let roots: BTreeSet<_> = survey.items.iter().filter_map(|item| layout::store_root(&item.path)).collect();
    let roots: Vec<_> = roots.into_iter().map(PathBuf::from).collect();
    let mut blockers = Survey::of(&roots, options)?.items;
    blockers.retain(|item| {
        survey.items.iter().all(|own| own.path != item.path) && hides_all_sessions(item, options)
    });
    survey.items.append(&mut blockers);
    Ok(())
}

fn hides_all_sessions(item: &Item, options: &Options) -> bool {
    let mut problems = item.problems.clone();
    if item.role == Role::Read
        && let Some(header) = sys::open_regular(&item.path).ok().and_then(|file| layout::first_row_of(&file))
    {
        Checker::new(layout::agent_of(&item.path), options, Some(&item.path)).row(&header, &mut problems);
    }
    problems.iter().any(|problem| problem.rule.hides_all_sessions() && problem.refused_by.target)
}
