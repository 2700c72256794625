//! Stands in for `mount` and `unmount` in a build that has neither, to say what to do instead.

use std::ffi::OsString;

use super::Outcome;
use super::output::Failure;

/// Not in this build: mounting needs Linux
#[derive(clap::Args)]
#[command(after_help = WAY_OUT)]
pub struct MountArgs {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

const WAY_OUT: &str = if cfg!(windows) {
    "To edit logs as plain files, run `sessionfs checkout DIR` and then `sessionfs save DIR`; for one log there is \
     `sessionfs edit SESSION`. To mount, run the Linux build in WSL: `sessionfs mount /mnt/c/Users/NAME/.dsh ~/dsh`"
} else {
    "To edit logs as plain files, run `sessionfs checkout DIR` and then `sessionfs save DIR`; for one log there is \
     `sessionfs edit SESSION`"
};

pub fn run() -> Outcome {
    let why = if cfg!(target_os = "linux") { "this build has no mount" } else { "mounting needs Linux" };
    Err(Failure::Usage(format!("{why}. {WAY_OUT}")))
}
