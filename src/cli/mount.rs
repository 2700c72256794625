//! The `mount` command. It checks the root and the mountpoint, and then serves the mount, by default in a
//! background process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::ValueEnum;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, locate, mount_options};
use crate::frames::Encoding;
use crate::mount::serve::Mount;
use crate::mount::{MountSettings, control, serve};
use crate::printable::{self, Printable};
use crate::store::{Config, Store};
use crate::sys::{self, linux};

/// This variable is set for the background process, which writes to its standard output once the mount is up.
const DAEMON: &str = "SESSIONFS_DAEMON";
const WITHOUT_FUSE: &str = "`sessionfs checkout DIR` gives you the logs as plain files without a mount, and `sessionfs edit` and \
     `sessionfs cat` need none either";

const EXAMPLES: &str = "\
Examples:
  sessionfs mount ~/dsh
  sessionfs mount --read-only bug-reports/ /tmp/reports
  mount -t fuse.sessionfs /home/ana/.dsh /mnt/dsh -o ro,allow_other";

/// Show the logs as plain files, and refuse a save that would break one
///
/// MOUNTPOINT gets sessions/ (each log as text), by-name/, transcripts/, turns/ (a file per turn), frames/,
/// attachments/, history/, rejected/ and errors. The command returns once the mount answers.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_missing_positional = true)]
pub struct MountArgs {
    /// A folder of sessions, a .dsh folder, any folder of logs, or one log
    root: Option<PathBuf>,
    /// Made if it is missing
    mountpoint: PathBuf,
    /// Stay attached until unmounted or interrupted
    #[arg(short, long)]
    foreground: bool,
    /// Change no stored log
    #[arg(short, long)]
    read_only: bool,
    /// Repair a save that would be refused, such as one with rows added or deleted
    #[arg(long)]
    repair: bool,
    /// Mount options: ro, allow_other, allow_root, auto_unmount, noexec, and any flag below, as in keep=5
    #[arg(short = 'o', value_name = "OPTS", value_delimiter = ',')]
    options: Vec<String>,
    /// For logs restored into a root that has none
    #[arg(long, value_enum, default_value_t)]
    compression: Compression,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Compression {
    #[default]
    Zstd,
    None,
}

pub fn run(global: &Global, args: &MountArgs) -> Outcome {
    let is_daemon = std::env::var_os(DAEMON).is_some_and(|parent| parent == parent_id());
    if !args.foreground && !is_daemon {
        return start_daemon();
    }
    remove_own_variable();
    let (options, read_only) = mount_options::for_kernel(&args.options).map_err(Failure::Usage)?;
    let read_only = read_only || args.read_only;
    let located =
        [locate::Located { state_dir: None, ..locate::existing(global, args.root.as_slice())?.remove(0) }];
    let root = located[0].path.clone();
    let compression = match args.compression {
        Compression::Zstd => Encoding::Zstd,
        Compression::None => Encoding::Plain,
    };
    let mut config = Config { compression, ..args.save.apply(args.rules.apply(global.config(&located))) };
    config.rules.skips_cwd = true;
    let mountpoint = locate::canonical(&args.mountpoint);
    ensure_apart(&root, &mountpoint, &config, read_only)?;
    let store = Store::new(config);
    if !read_only {
        store.state.folder()?;
        super::state_folders::register(&root, &store.config);
    }
    ensure_readable(&root)?;
    if !root.is_dir() {
        Store::refuse_archive(&root)?;
    }
    let was_made = prepare_mountpoint(&mountpoint)?;

    let settings =
        MountSettings { root, mountpoint: mountpoint.clone(), read_only, repair: args.repair, announce };
    let mount = Mount::new(store, settings, &options).map_err(|error| {
        if was_made {
            drop(fs::remove_dir(&mountpoint));
        }
        Failure::about(&mountpoint, format_args!("cannot mount: {}", explain(&error)))
    })?;
    // The process leaves its working directory, so as not to keep that from being unmounted. It also raises its
    // limit on open files, because each open log takes one.
    drop(std::env::set_current_dir("/"));
    let most_files = rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum;
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: most_files, maximum: most_files },
    );
    if is_daemon {
        detach().map_err(Failure::Output)?;
    }
    let status = mount.serve().map_err(|error| Failure::about(&mountpoint, error))?;
    if args.foreground {
        print_stderr(super::unmount::summary(&mountpoint, &status));
    }
    Ok(Status::Fine)
}

/// Takes out of the environment what [`start_daemon`] put there, so that hooks and other children get the
/// environment of the user's command. It must run before any thread is started.
fn remove_own_variable() {
    // SAFETY: the process has only one thread so far, so nothing reads the environment meanwhile.
    unsafe { std::env::remove_var(DAEMON) };
}

fn parent_id() -> OsString {
    std::os::unix::process::parent_id().to_string().into()
}

/// Runs this command again in the background, and passes on its failure if it has one.
fn start_daemon() -> Outcome {
    let start = || -> io::Result<Status> {
        let mut arguments = std::env::args_os();
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg0(arguments.next().unwrap_or_default())
            .args(arguments)
            .env(DAEMON, std::process::id().to_string());
        let mut daemon = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        if daemon.stdout.take().is_some_and(|mut ready| ready.read_exact(&mut [0]).is_ok()) {
            return Ok(Status::Fine);
        }
        daemon.wait().map(|_| Status::CouldNotRun)
    };
    start().map_err(|error| Failure::Usage(format!("cannot start the mount's process: {error}")))
}

/// Detaches the background process from its parent. Standard error stays open if it is a terminal or a file. A pipe
/// is closed, because its reader would wait for this process to end.
fn detach() -> io::Result<()> {
    let null = File::options().write(true).open("/dev/null")?;
    let is_file = rustix::fs::fstat(io::stderr())
        .is_ok_and(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode).is_file());
    if !io::stderr().is_terminal() && !is_file {
        rustix::stdio::dup2_stderr(&null)?;
    }
    let _ = rustix::process::setsid();
    io::stdout().write_all(b"\n")?;
    Ok(rustix::stdio::dup2_stdout(&null)?)
}

/// Prints a line only if that cannot block, because a stopped terminal or a full pipe must not stall a save. The
/// mount's `errors` file has the line too.
fn announce(line: &str) {
    let stderr = io::stderr();
    if poll(&mut [PollFd::new(&stderr, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1) {
        print_stderr(format_args!("sessionfs: {line}"));
    }
}

/// Refuses folders that overlap. The mount must never have to read through itself, or keep its own files among the
/// logs.
fn ensure_apart(root: &Path, mountpoint: &Path, config: &Config, read_only: bool) -> Result<(), Failure> {
    let shown = printable::path(root);
    let state = config.state_dir.as_deref();
    let cache = config.cache_dir.as_deref().map(locate::canonical);
    let problem = if mountpoint.starts_with(root) {
        format!("the mountpoint is inside the root {shown}; choose one outside it")
    } else if root.starts_with(mountpoint) {
        format!("the root {shown} is inside the mountpoint; choose another mountpoint")
    } else if [state, cache.as_deref()].into_iter().flatten().any(|own| own.starts_with(mountpoint)) {
        "the state or cache folder is inside the mountpoint; choose another mountpoint".to_owned()
    } else if !read_only && state.is_some_and(|state| state.starts_with(root)) {
        format!("the state folder is inside the root {shown}; pass a --state-dir outside it, or --read-only")
    } else {
        return Ok(());
    };
    Err(Failure::about(mountpoint, problem))
}

fn ensure_readable(root: &Path) -> Result<(), Failure> {
    let opened = if root.is_dir() { fs::read_dir(root).map(drop) } else { sys::open_regular(root).map(drop) };
    opened.map_err(|error| Failure::about(root, format_args!("cannot read it: {error}")))
}

/// Clears away a dead mount. Returns whether the folder had to be made.
fn prepare_mountpoint(mountpoint: &Path) -> Result<bool, Failure> {
    while linux::mountpoints().iter().any(|mounted| mounted == mountpoint) {
        if !control::MountStatus::of(mountpoint).is_err_and(|error| control::is_dead(&error)) {
            let word = printable::path_word(mountpoint);
            return Err(Failure::about(
                mountpoint,
                format_args!("already mounted; run `sessionfs unmount {word}` first"),
            ));
        }
        let cannot =
            |error| Failure::about(mountpoint, format_args!("cannot clear away the dead mount: {error}"));
        serve::unmount(mountpoint, true).map_err(cannot)?;
    }
    let is_missing = !mountpoint.exists();
    let cannot = |error| {
        Failure::about(mountpoint, format_args!("cannot use it as a mountpoint, which is a folder: {error}"))
    };
    fs::create_dir_all(mountpoint).map(|()| is_missing).map_err(cannot)
}

fn explain(error: &io::Error) -> String {
    let said = error.to_string();
    let device = File::options().read(true).write(true).open("/dev/fuse");
    match device.map_err(|error| error.kind()) {
        Err(io::ErrorKind::PermissionDenied) => {
            format!("/dev/fuse is closed to this user; run `sudo chmod 666 /dev/fuse`. {WITHOUT_FUSE}")
        }
        Err(_) => format!(
            "there is no /dev/fuse; run `sudo modprobe fuse`, or start the container with \
             `--device /dev/fuse --cap-add SYS_ADMIN`. {WITHOUT_FUSE}"
        ),
        Ok(_) if error.kind() == io::ErrorKind::NotFound && said.contains("fusermount") => {
            format!(
                "fusermount3 is missing; run `sudo apt install fuse3` or `sudo dnf install fuse3`. {WITHOUT_FUSE}"
            )
        }
        Ok(_) => format!("{}. {WITHOUT_FUSE}", Printable(said.trim())),
    }
}
