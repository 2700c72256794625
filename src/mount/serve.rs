//! The life of a mount: mounting, serving until told to stop, and unmounting.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fuser::{MountOption, SessionACL};
use rustix::mount::UnmountFlags;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::adapter::Adapter;
use super::context::MountSettings;
use super::control::MountStatus;
use super::fs::Fs;
use super::workers::{THREADS, Workers};
use crate::printable;
use crate::store::Store;

const LAST_ANSWERS: Duration = Duration::from_secs(1);

/// The users besides the mounting one who may use the mount. The kernel then enforces the stored files' modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guests {
    #[default]
    None,
    Root,
    All,
}

#[derive(Clone, Debug, Default)]
pub struct KernelOptions {
    pub guests: Guests,
    pub default_permissions: bool,
    pub auto_unmount: bool,
    pub no_exec: bool,
}

pub struct Mount {
    fs: Arc<Fs>,
    session: fuser::Session<Adapter>,
    signals: Signals,
    mountpoint: std::path::PathBuf,
    watcher: Option<Child>,
}

impl Mount {
    /// Requests wait in the kernel from here until [`Self::serve`].
    pub fn new(store: Store, settings: MountSettings, options: &KernelOptions) -> io::Result<Self> {
        // A mount under `nohup` outlives its terminal. A shell's background job ignores SIGINT, but must still obey it.
        let signals = Signals::new(crate::sys::ending_signals().into_iter().chain([SIGINT, SIGTERM]))?;
        let mut config = fuser::Config::default();
        config.n_threads = Some(THREADS);
        config.acl = match options.guests {
            Guests::None => SessionACL::Owner,
            Guests::Root => SessionACL::RootAndOwner,
            Guests::All => SessionACL::All,
        };
        let wanted = [
            (true, MountOption::FSName(settings.root.to_string_lossy().into_owned())),
            // `MountOption::Subtype` is dropped when root mounts without the helper.
            (true, MountOption::CUSTOM("subtype=sessionfs".into())),
            (true, MountOption::NoSuid),
            (true, MountOption::NoDev),
            (true, MountOption::NoAtime),
            (settings.read_only, MountOption::RO),
            (options.guests != Guests::None || options.default_permissions, MountOption::DefaultPermissions),
            (options.no_exec, MountOption::NoExec),
        ];
        config.mount_options =
            wanted.into_iter().filter_map(|(is_wanted, option)| is_wanted.then_some(option)).collect();
        let mountpoint = settings.mountpoint.clone();
        let (root, shown) = (printable::path(&settings.root), printable::path(&mountpoint));
        log::debug!(
            "sessionfs {} mounts {root} at {shown} with {:?}",
            env!("CARGO_PKG_VERSION"),
            config.mount_options
        );
        let fs = Arc::new(Fs::new(store, settings));
        let workers = Arc::<Workers>::default();
        let lists_without_opening = options.guests != Guests::All;
        let adapter = Adapter { fs: fs.clone(), workers: workers.clone(), lists_without_opening };
        let session = fuser::Session::new(adapter, &mountpoint, &config)?;
        drop(fs.services.kernel.0.set(session.notifier()));
        drop(workers.device.set(session.as_fd().try_clone_to_owned()?));
        let watcher = options.auto_unmount.then(|| unmount_when_dead(&mountpoint)).transpose()?;
        Ok(Self { fs, session, signals, mountpoint, watcher })
    }

    /// Serves until the mount is unmounted or a signal comes. Pending saves finish either way.
    pub fn serve(self) -> io::Result<MountStatus> {
        let Self { fs, session, mut signals, mountpoint, watcher: _watcher } = self;
        let wake = signals.handle();
        let serving = std::thread::Builder::new().spawn(move || {
            let served = session.run();
            wake.close();
            served
        })?;
        let served = if let Some(signal) = signals.forever().next() {
            log::debug!("signal {signal} ends the mount");
            fs.finish_pending_saves();
            // After a lazy unmount, another mount may have taken our place.
            let is_ours = MountStatus::of(&mountpoint).is_ok_and(|status| status.pid == std::process::id());
            let unmounted = if is_ours { unmount(&mountpoint, true) } else { Ok(()) };
            fs.services.context.activity.close();
            // A writer whose save has just ended still needs its answer, and may have a file to close.
            let started = Instant::now();
            while !serving.is_finished() && started.elapsed() < LAST_ANSWERS {
                std::thread::sleep(Duration::from_millis(2));
            }
            unmounted
        } else {
            serving.join().unwrap_or_else(|_| Err(io::Error::other("a thread of the mount failed")))
        };
        fs.shut_down();
        log::debug!("{} is unmounted: {served:?}", printable::path(&mountpoint));
        served.map(|()| MountStatus::now(&fs.services.context))
    }
}

/// Starts a process that waits for our end, and then clears the mount away if it is there and dead.
/// fusermount3 does this for a user's own mount only from 3.15 on.
fn unmount_when_dead(mountpoint: &Path) -> io::Result<Child> {
    let script = r#"trap '' HUP INT TERM; read -r _
        case $(LC_ALL=C ls "$1" 2>&1 >/dev/null) in *"not connected" | *"connection abort")
            fusermount3 -uz -- "$1" || fusermount -uz -- "$1" || umount -l -- "$1"
        esac"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "auto_unmount"]).arg(mountpoint).current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// A `lazy` unmount succeeds while files are open.
pub fn unmount(mountpoint: &Path, lazy: bool) -> io::Result<()> {
    match rustix::mount::unmount(mountpoint, if lazy { UnmountFlags::DETACH } else { UnmountFlags::empty() })
    {
        Err(rustix::io::Errno::PERM) => {}
        result => return Ok(result?),
    }
    let run = |helper| {
        Command::new(helper)
            .arg(if lazy { "-uz" } else { "-u" })
            .arg("--")
            .arg(mountpoint)
            .env("LC_ALL", "C")
            .output()
    };
    let output = run("fusermount3").or_else(|_| run("fusermount"))?;
    let said = String::from_utf8_lossy(output.stderr.trim_ascii());
    match output.status.success() {
        true => Ok(()),
        false if said.contains("busy") => Err(io::ErrorKind::ResourceBusy.into()),
        false => Err(io::Error::other(said)),
    }
}
