//! Says what the rules may look at outside a log: its attachments and its working directory.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::agents::dsh::home::{DshHomes, Home};
use crate::agents::{Options, Platform};
use crate::sys::fs;

#[derive(Clone, Debug, Default)]
pub struct LogEnvironment {
    log: Option<PathBuf>,
    homes: DshHomes,
    /// Most logs never need it.
    home: OnceCell<Option<Home>>,
    /// Whether to look for the log's `cwd` on this machine.
    pub checks_cwd: bool,
}

impl LogEnvironment {
    pub fn of(log: Option<&Path>, options: &Options) -> Self {
        let log = log.filter(|_| !options.json_only).map(Path::to_owned);
        let checks_cwd = log.is_some() && !options.skips_cwd && options.platform == Platform::HOST;
        Self { log, homes: options.homes.dsh.clone(), home: OnceCell::new(), checks_cwd }
    }

    /// A root that was copied alone has no home, and so has lost no attachment.
    pub fn home(&self) -> Option<&Home> {
        self.home.get_or_init(|| self.homes.of_log(self.log.as_deref()?)).as_ref()
    }

    /// Whether DSH would run the log's next turn on this machine.
    pub fn is_in_use(&self) -> bool {
        self.home().is_some_and(|home| home.is_in_use)
    }

    /// Whether a row of this time was appended to the stored file itself, and so did not come with a copy.
    pub fn was_written_here(&self, milliseconds: i64) -> bool {
        let born = self.log.as_deref().and_then(|log| fs::metadata(log).ok()?.created().ok());
        let since_epoch = born.and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        self.is_in_use()
            && since_epoch.is_some_and(|born| born.as_millis() < milliseconds.try_into().unwrap_or(0))
    }
}
