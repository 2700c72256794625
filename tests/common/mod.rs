//! What the integration tests share. Each test gets a [`World`]: a scratch folder with its own home,
//! in which it runs shell sessions under a time limit. Dropping it unmounts whatever is still mounted.

// Each test binary uses a part of this.
#![allow(dead_code, unused_imports, unused_macros, clippy::unwrap_used)]

pub mod logs;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

pub use logs::Log;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sessionfs");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const SESSIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sessions");
/// For each format, a release of DSH that writes it. The last is the newest.
pub const RELEASES: [(&str, u32); 3] = [("0.1.2rc1", 0), ("0.1.5rc1", 3), ("0.2.1rc2", 4)];
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Leaves the test if something it needs is missing: `tests/sessions/main.rs` lists what it can need.
macro_rules! needs {
    ($($need:expr),+) => {
        if !$crate::common::has_all(std::thread::current().name().unwrap_or("a test"), &[$($need),+]) {
            return;
        }
    };
}
pub(crate) use needs;

pub fn has_all(test: &str, needs: &[&str]) -> bool {
    let succeeds =
        |script: &str| Command::new("sh").args(["-c", script]).output().is_ok_and(|run| run.status.success());
    let has = |need: &&str| match *need {
        "fuse" => {
            cfg!(feature = "mount")
                && File::options().write(true).open("/dev/fuse").is_ok()
                && succeeds("command -v fusermount3")
        }
        "harness" => is_installed(RELEASES[RELEASES.len() - 1].0),
        release if release.starts_with("harness-") => is_installed(&release["harness-".len()..]),
        "codex" => (fs::read_dir(harness_cache().join("sessionfs-harness")).into_iter().flatten().flatten())
            .any(|agent| agent.file_name().to_string_lossy().starts_with("codex-")),
        "root" => rustix::process::geteuid().is_root(),
        "windows" => std::env::var_os("SESSIONFS_EXE").is_some(),
        program => succeeds(&format!("command -v {program}")),
    };
    let missing: Vec<_> = needs.iter().filter(|need| !has(need)).collect();
    if !missing.is_empty() {
        assert!(std::env::var_os("SESSIONFS_NO_SKIP").is_none(), "{test} needs {missing:?}");
        // Written directly, so that the test runner does not swallow it.
        let notice = format!("\n*** SKIPPED {test}: needs {missing:?} (see scripts/test) ***\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        // `scripts/test` sums these lines up at its end.
        if let Some(list) = std::env::var_os("SESSIONFS_MISSING") {
            let lines: String = missing.iter().map(|need| format!("{need}\n")).collect();
            File::options().append(true).open(list).unwrap().write_all(lines.as_bytes()).unwrap();
        }
    }
    missing.is_empty()
}

/// Those of [`RELEASES`] that a test can run. Under `SESSIONFS_NO_SKIP` a missing one fails the test.
pub fn installed_releases() -> Vec<(&'static str, u32)> {
    let thread = std::thread::current();
    let part = format!("a part of {}", thread.name().unwrap_or("a test"));
    RELEASES.into_iter().filter(|(release, _)| has_all(&part, &[&format!("harness-{release}")])).collect()
}

fn is_installed(release: &str) -> bool {
    harness_cache().join("sessionfs-harness").join(release).exists()
}

/// The real cache folder, where the harness's releases are installed once.
fn harness_cache() -> PathBuf {
    std::env::var_os("XDG_CACHE_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from)
}

pub struct World {
    folder: tempfile::TempDir,
    pub time_limit: Duration,
    /// Of the shell sessions so far, whose background jobs end with the world.
    groups: RefCell<Vec<Pid>>,
    variables: RefCell<BTreeMap<String, String>>,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("sessionfs-test-").tempdir().unwrap();
        fs::create_dir_all(folder.path().join("home/.dsh/sessions")).unwrap();
        std::os::unix::fs::symlink("home/.dsh/sessions", folder.path().join("root")).unwrap();
        fs::create_dir(folder.path().join("temp")).unwrap();
        fs::set_permissions(folder.path().join("temp"), fs::Permissions::from_mode(0o1777)).unwrap();
        Self { folder, time_limit: TIME_LIMIT, groups: Default::default(), variables: Default::default() }
    }

    /// A world whose root holds `log`.
    pub fn with(log: &Log) -> Self {
        let world = Self::new();
        world.add(log);
        world
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn root(&self) -> PathBuf {
        self.path("home/.dsh/sessions")
    }

    /// Stores `log` in the root. Returns its path.
    pub fn add(&self, log: &Log) -> PathBuf {
        self.write(self.root().join(log.path()), log.stored())
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        path
    }

    /// Exports a variable to every later shell session.
    pub fn set(&self, name: &str, value: impl ToString) -> &Self {
        self.variables.borrow_mut().insert(name.to_owned(), value.to_string());
        self
    }

    /// Runs a file below `tests/sessions`, in which every command must succeed. Returns its standard output.
    #[track_caller]
    pub fn run(&self, file: &str) -> String {
        succeeded(self.try_run(file))
    }

    /// Like [`Self::run`], for a line of shell. Anything longer belongs in a file, where shellcheck reads it.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        succeeded(self.try_sh(script))
    }

    pub fn try_run(&self, file: &str) -> Result<String, String> {
        let file = Path::new(SESSIONS).join(file);
        let area = file.ancestors().find(|folder| folder.parent() == Some(Path::new(SESSIONS))).unwrap();
        self.set("SESSION_FILE", file.display()).set("PARTS", area.join("parts").display());
        self.try_sh(r#"source "$SESSION_FILE""#)
    }

    /// The session's standard output, or how it failed and all that it printed.
    pub fn try_sh(&self, script: &str) -> Result<String, String> {
        let [out, err, failures] = [(); 3].map(|()| tempfile::NamedTempFile::new_in(self.path("")).unwrap());
        let programs = Path::new(BINARY).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.arg("-c").arg(format!("source \"$REPOSITORY/tests/common/session.sh\"\n{script}"));
        shell.current_dir(self.path("")).process_group(0).stdin(Stdio::null());
        shell.stdout(out.reopen().unwrap()).stderr(err.reopen().unwrap());
        shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        shell.env("REAL_HOME", std::env::home_dir().unwrap()).env("HARNESS_CACHE", harness_cache());
        shell
            .env("REPOSITORY", REPOSITORY)
            .env("HOME", self.path("home"))
            .env("DSH_HOME", self.path("home/.dsh"));
        shell.env("XDG_STATE_HOME", self.path("state")).env("XDG_CACHE_HOME", self.path("cache"));
        shell.env("CODEX_HOME", self.path("home/.codex")).env("TMPDIR", self.path("temp"));
        shell.env("RECORDINGS", concat!(env!("CARGO_TARGET_TMPDIR"), "/recordings"));
        shell.env("FAILURES", failures.path()).envs(self.variables.borrow().iter());
        shell.env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
        for unwanted in [
            "LD_LIBRARY_PATH",
            "VISUAL",
            "EDITOR",
            "RUST_LOG",
            "NO_COLOR",
            "COLUMNS",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
        ] {
            shell.env_remove(unwanted);
        }
        let mut child = shell.spawn().unwrap();
        self.groups.borrow_mut().push(Pid::from_child(&child));

        let started = Instant::now();
        let status = loop {
            match child.try_wait().unwrap() {
                None if started.elapsed() < self.time_limit => std::thread::sleep(Duration::from_millis(5)),
                status => break status,
            }
        };
        let [out, err, failures] = [out, err, failures]
            .map(|file| String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned());
        let ending = match status {
            None => "ran out of time".to_owned(),
            Some(status) if !status.success() => format!("ended with {status}"),
            Some(_) if !failures.is_empty() => "had a command fail in a subshell".to_owned(),
            Some(_) => return Ok(out),
        };
        Err(format!("the session {ending}\n{failures}--- stdout\n{out}\n--- stderr\n{err}"))
    }
}

#[track_caller]
fn succeeded(session: Result<String, String>) -> String {
    match session {
        Ok(out) => out,
        Err(failure) => panic!("{failure}"),
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let mounts = || {
            let table = fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
            let points = table.lines().filter_map(|line| line.split(' ').nth(4));
            let ours = points
                .map(|point| PathBuf::from(point.replace(r"\040", " ")))
                .filter(|point| point.starts_with(self.path("")));
            ours.rev().collect::<Vec<_>>()
        };
        for group in self.groups.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        for point in mounts() {
            // Forced where we may, which also frees whoever waits on a hung filesystem.
            let script = r#"umount -f -l "$0" || fusermount3 -u -z "$0""#;
            drop(Command::new("sh").args(["-c", script]).arg(point).output());
        }
        self.folder.disable_cleanup(!mounts().is_empty());
    }
}
