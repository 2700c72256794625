//! The `unmount` command, which waits for pending saves and then unmounts.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::output::{Failure, print_stdout};
use super::{Outcome, Status, locate};
use crate::mount::{control, serve};
use crate::printable::{self, count};
use crate::sys::linux;

/// We wait this long for other processes to stop using the mount, and for the mount's own process to end.
const PATIENCE: Duration = Duration::from_secs(2);

/// Finish pending saves and unmount
#[derive(clap::Args)]
#[command(visible_alias = "umount", after_help = "Example:\n  sessionfs unmount ~/dsh")]
pub struct UnmountArgs {
    mountpoint: PathBuf,
    /// Unmount even while it is in use; open files keep working until they are closed
    #[arg(short, long)]
    lazy: bool,
}

pub fn run(args: &UnmountArgs) -> Outcome {
    let mountpoint = locate::canonical(&args.mountpoint);
    if !linux::mountpoints().contains(&mountpoint) {
        return Err(Failure::about(
            &mountpoint,
            "sessionfs is not mounted here; `findmnt -t fuse.sessionfs` lists its mounts",
        ));
    }
    // This process must not keep the mount busy through its own working directory.
    drop(std::env::set_current_dir("/"));
    let mut status = control::MountStatus::when_idle(&mountpoint);
    let is_dead = status.as_ref().is_err_and(control::is_dead);

    let is_busy = |result: &io::Result<()>| {
        result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
    };
    let mut attempts = 0;
    let attempt = || {
        // The status is read again, because whoever kept the mount busy may have saved since.
        if attempts > 0 && status.is_ok() {
            status = control::MountStatus::when_idle(&mountpoint);
        }
        attempts += 1;
        serve::unmount(&mountpoint, args.lazy || is_dead)
    };
    let unmounted = retry(attempt, is_busy);
    if is_busy(&unmounted) {
        let message = format!(
            "it is in use; leave it and close its files (`fuser -vm {}` shows who), or pass --lazy",
            printable::path_word(&mountpoint)
        );
        return Err(Failure::about(&mountpoint, message));
    }
    unmounted.map_err(|error| Failure::about(&mountpoint, format_args!("cannot unmount: {error}")))?;
    match status {
        Ok(status) => {
            retry(|| args.lazy || linux::has_ended(status.pid), |has_ended| !has_ended);
            print_stdout(summary(&mountpoint, &status));
        }
        Err(_) if is_dead => {
            print_stdout(format_args!("{}: unmounted; its process had died", printable::path(&mountpoint)))
        }
        Err(_) => print_stdout(format_args!("{}: unmounted", printable::path(&mountpoint))),
    }
    Ok(Status::Fine)
}

pub fn summary(mountpoint: &Path, status: &control::MountStatus) -> String {
    format!(
        "{}: unmounted; {} stored, {} refused",
        printable::path(mountpoint),
        count(status.stored, "save"),
        status.refused
    )
}

fn retry<T>(mut attempt: impl FnMut() -> T, is_too_early: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        match attempt() {
            result if is_too_early(&result) && started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5))
            }
            result => return result,
        }
    }
}
