//! What the rules may look at outside a log.

use std::path::{Path, PathBuf};

use crate::agents::dsh::home;
use crate::agents::{Options, Platform};

#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    log: Option<PathBuf>,
    /// Whether to look for the log's `cwd` on this machine.
    pub checks_cwd: bool,
}

impl Surroundings {
    pub fn of(log: Option<&Path>, options: &Options) -> Self {
        let log = log.filter(|_| !options.json_only).map(Path::to_owned);
        Self { checks_cwd: log.is_some() && !options.skips_cwd && options.platform == Platform::HOST, log }
    }

    /// The home's `attachments` folder, which need not exist. A root that was copied alone has no home,
    /// and so has lost no attachment.
    pub fn attachments(&self) -> Option<PathBuf> {
        Some(home::of_log(self.log.as_deref()?)?.join("attachments"))
    }
}
