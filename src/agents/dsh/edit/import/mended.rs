//! Words the warnings about what an import corrects or leaves out without being asked. That happens because it
//! writes each log anew, under the name and at the place that its header gives.

use std::path::Path;

use super::sources::Log;
use crate::agents::dsh::container;
use crate::agents::dsh::edit::header::Header;
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::names::{project_folder, session_folder};
use crate::agents::{Host, Problem, Rule, SessionIdentity, Summary, Version};
use crate::error::Result;
use crate::printable::Printable;

/// Returns a warning for each fault of the file that its copy in the root will not have.
pub fn faults_of(host: &dyn Host, found: &Log) -> Result<Vec<String>> {
    let (log, name) = (host.open(&found.file)?, Path::new(&found.name));
    let Some(header) = Header::parse(&log.first_row()?) else { return Ok(Vec::new()) };
    let mut faults = Vec::new();

    if let Some(named) = DshName::of(name) {
        let proper = DshName { generation: header.format, encoding: log.text.index().encoding };
        if named != proper {
            let proper = proper.file_name();
            faults.push(format!(
                "has the wrong name, since by its content it is a {proper}; the import mends that"
            ));
        }
    }
    if let Some(place) = layout::place(name) {
        let (project, folder) = (project_folder(header.cwd.as_deref()), session_folder(&header.id));
        let platform = host.options().platform;
        if !place.is_in_project(&project, platform) || !place.is_in_folder(&folder, platform) {
            faults.push(format!(
                "lies in the wrong place, since its header names {project}/{folder}; the import goes by the header"
            ));
        }
    }
    for problem in frame_faults(&log)? {
        let outcome = match problem.rule {
            Rule::TornTail => "the import leaves out the row that is cut off",
            _ => "the import mends that",
        };
        faults.push(format!("has a fault ({}): {}; {outcome}", problem.rule.name(), problem.message));
    }
    Ok(faults.into_iter().map(|fault| format!("{} {fault}", Printable(&found.name))).collect())
}

/// Returns the faults of a log's frames and of its last line, whether or not its header is sound.
pub fn frame_faults(log: &Version) -> Result<Vec<Problem>> {
    container::check(log, &Summary { header: Some(SessionIdentity::default()), ..Summary::default() })
}
