//! Defines the flags that several commands share, and derives the store's settings from them.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ValueEnum;

use super::locate::{self, Located};
use super::state_folders;
use crate::agents::{self, Homes, Platform, Release};
use crate::store::{Config, Hooks, Shutdown};
use crate::sys;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct Global {
    /// The folder of sessions, or the .dsh folder around it, to use if no path is given [default: $DSH_HOME, else
    /// ~/.dsh]
    #[arg(long = "root", global = true, value_name = "DIR")]
    pub default_root: Option<PathBuf>,
    /// Where history and refused texts are kept [default: $XDG_STATE_HOME/sessionfs]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Memory for decoded text, such as 64M or 2G; at least 16M is used
    #[arg(long, global = true, value_name = "SIZE", default_value = "128M", value_parser = size)]
    cache_size: usize,
    /// Threads that decode [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The system that the logs are used on, whose rules for paths apply [default: this one, and windows on a
    /// Windows drive in WSL]
    #[arg(long, global = true, value_enum, help_heading = "Rules")]
    platform: Option<PlatformName>,
    #[arg(skip)]
    homes: Arc<OnceLock<Homes>>,
    #[arg(skip)]
    recoveries: Arc<super::output::RecoveryReport>,
    #[arg(skip)]
    pub shutdown: Shutdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlatformName {
    Windows,
    Posix,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleFlags {
    #[arg(long, value_name = "RELEASE")]
    #[arg(help = format!("The release of DSH that must open the logs [default: {}]", Release::default()))]
    pub harness: Option<Release>,
    /// Accept this event type, for a release newer than the ones known (repeatable)
    #[arg(long, value_name = "TYPE")]
    known_type: Vec<String>,
    /// With `json`, a log only has to be valid JSON, so that you can edit it in several steps
    #[arg(long, value_enum, default_value_t)]
    rules: RuleSet,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum RuleSet {
    #[default]
    Dsh,
    Json,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Saving")]
pub struct SaveFlags {
    /// Let a save or an undo drop rows from the end of a log
    #[arg(long)]
    allow_drop: bool,
    /// Run CMD with `sh -c` before each save, and refuse the save if it fails. It gets $SESSIONFS_LOG and
    /// $SESSIONFS_CANARY_ROOT, a scratch root that holds only the new version
    #[arg(long, value_name = "CMD")]
    pre_save: Option<OsString>,
    /// Run CMD with `sh -c` after each save. It gets $SESSIONFS_LOG and $SESSIONFS_RECEIPT
    #[arg(long, value_name = "CMD")]
    post_save: Option<OsString>,
    /// Seconds after which a hook is killed
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    hook_timeout: Duration,
    /// How many replaced versions to keep of each log, besides the oldest
    #[arg(long, value_name = "N", default_value_t = Config::default().keep)]
    keep: usize,
}

impl Global {
    pub fn with_root(default_root: Option<PathBuf>) -> Self {
        Self { default_root, ..Self::default() }
    }

    /// Returns the home in use. Its settings are read on the first call.
    pub fn homes(&self) -> &Homes {
        self.homes.get_or_init(|| Homes::find(self.default_root.as_deref()))
    }

    /// Returns the store's settings. Without `--state-dir`, a path in a mount selects that mount's state folder.
    pub fn config(&self, paths: &[Located]) -> Config {
        let of_mount = || paths.iter().find_map(|path| path.state_dir.clone());
        let state_dir = self.state_dir.clone().or_else(of_mount).or_else(|| sys::state_folder("sessionfs"));
        let defaults = Config::default();
        let given = paths.iter().map(|path| &*path.given).chain(self.default_root.as_deref());
        let homes = self.homes().with_named(given);
        Config {
            state_dir: state_dir.map(|folder| locate::canonical(&folder)),
            cache_dir: sys::cache_folder("sessionfs"),
            cache_size: self.cache_size,
            threads: self.threads.map_or(defaults.threads, |threads| threads.get().min(256)),
            rules: agents::Options {
                target: running_dsh(),
                platform: self.platform(paths),
                homes,
                ..defaults.rules
            },
            recovery_listener: Some(self.recoveries.clone()),
            before_state_is_written: Some(state_folders::register_for_redact),
            shutdown: self.shutdown.clone(),
            ..defaults
        }
    }

    /// Returns settings with a smaller cache, for a command that reads many logs once each.
    pub fn config_to_list(&self, paths: &[Located]) -> Config {
        Config { cache_size: self.cache_size.min(crate::ops::catalog::USEFUL_CACHE), ..self.config(paths) }
    }

    fn platform(&self, paths: &[Located]) -> Platform {
        match self.platform {
            Some(PlatformName::Windows) => Platform::Windows,
            Some(PlatformName::Posix) => Platform::Posix,
            None if paths.iter().any(|located| sys::is_on_windows_drive(&located.path)) => Platform::Windows,
            None => Platform::HOST,
        }
    }
}

/// Returns the release of DSH whose plugin started this process, or else the default. The plugin describes it in the
/// environment, so that the description also reaches a suggested command that the plugin runs as it is.
fn running_dsh() -> Release {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let event_types = variable("SESSIONFS_DSH_EVENT_TYPES").lines().map(str::to_owned).collect();
    Release::running(&variable("SESSIONFS_DSH_VERSION"), event_types)
}

impl RuleFlags {
    pub fn apply(&self, config: Config) -> Config {
        let (target, known_types) = (self.harness.unwrap_or(config.rules.target), self.known_type.clone());
        Config {
            rules: agents::Options {
                target,
                known_types,
                json_only: self.rules == RuleSet::Json,
                ..config.rules
            },
            ..config
        }
    }
}

impl SaveFlags {
    pub fn apply(&self, config: Config) -> Config {
        let Self { allow_drop, pre_save, post_save, hook_timeout, keep } = self.clone();
        let folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        Config {
            allow_drop,
            keep,
            hooks: Hooks { pre_save, post_save, time_limit: hook_timeout, folder },
            ..config
        }
    }
}

pub fn age(text: &str) -> Result<Duration, String> {
    const UNITS: [(&str, u64); 6] =
        [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 7 * 86_400), ("y", 365 * 86_400)];
    let seconds = UNITS
        .iter()
        .find_map(|(unit, seconds)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(*seconds));
    let seconds = seconds.or((text == "0").then_some(0));
    seconds
        .map(Duration::from_secs)
        .ok_or_else(|| "expected a whole number with s, m, h, d, w or y, such as 30d".to_owned())
}

pub fn size(text: &str) -> Result<usize, String> {
    let upper = text.to_ascii_uppercase();
    let (digits, unit) = upper.split_at(upper.find(|c: char| !c.is_ascii_digit()).unwrap_or(upper.len()));
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|known| *known == unit.trim_end_matches("IB").trim_end_matches('B'));
    let bytes = || digits.parse::<usize>().ok()?.checked_mul(1024usize.checked_pow(power? as u32)?);
    bytes().ok_or_else(|| "expected a size such as 64M or 2G".to_owned())
}

fn seconds(text: &str) -> Result<Duration, String> {
    let number = text.parse::<f64>().ok().filter(|number| *number > 0.0 && *number <= 1e6);
    number.map(Duration::from_secs_f64).ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_have_binary_units() {
        assert_eq!(
            ["512", "64M", "2gib", "3KB"].map(super::size),
            [Ok(512), Ok(64 << 20), Ok(2 << 30), Ok(3 << 10)]
        );
        assert!(["", "M", "-1", "1.5G", "99999999999T"].iter().all(|text| super::size(text).is_err()));
    }
}
