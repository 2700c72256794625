//! The reference model of the mount's unit tests, through the kernel.

#[path = "../../src/mount/tests/model.rs"]
mod reference;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::IntoRawFd;
use std::path::PathBuf;

use crate::common::{World, needs};
use reference::{FOLDER, Mode, Session, System};

struct Kernel<'a>(&'a World);

impl Kernel<'_> {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path("mnt/sessions").join(FOLDER).join(name)
    }

    /// The mount ends by itself in time, which frees a test that it has hung.
    fn mount(&self) {
        self.0.sh("under timeout -s KILL 120; serve --keep 100000");
    }
}

fn errno(error: io::Error) -> i32 {
    error.raw_os_error().unwrap_or_default()
}

impl System for Kernel<'_> {
    type File = File;

    fn open(&mut self, name: &str, mode: Mode) -> Result<File, i32> {
        let truncate = mode == Mode::Truncate;
        let mut options = File::options();
        options.read(true).write(mode != Mode::Read).append(mode == Mode::Append);
        options.truncate(truncate).create(truncate).open(self.path(name)).map_err(errno)
    }

    fn read_all(&mut self, mut file: &File) -> Vec<u8> {
        let mut all = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut all)).expect("a read");
        all
    }

    fn write(&mut self, mut file: &File, offset: usize, bytes: &[u8]) -> Result<(), i32> {
        file.seek(io::SeekFrom::Start(offset as u64)).and_then(|_| file.write_all(bytes)).map_err(errno)
    }

    fn truncate(&mut self, file: &File, len: usize) {
        file.set_len(len as u64).expect("a truncate");
    }

    fn close(&mut self, file: File) -> Result<(), i32> {
        // SAFETY: the descriptor is ours and is not used again. Dropping the file would hide the error.
        if unsafe { libc::close(file.into_raw_fd()) } == 0 {
            Ok(())
        } else {
            Err(errno(io::Error::last_os_error()))
        }
    }

    fn rename(&mut self, from: &str, to: &str) -> Result<(), i32> {
        std::fs::rename(self.path(from), self.path(to)).map_err(errno)
    }

    fn unlink(&mut self, name: &str) {
        std::fs::remove_file(self.path(name)).expect("an unlink");
    }

    fn remount(&mut self) {
        self.0.sh("sessionfs unmount $MNT");
        self.mount();
    }
}

/// Runs itself again in a process of its own. A program that another test started in this one would inherit the
/// open drafts, and flush them as it closed them.
#[test]
fn random_sessions_keep_the_promises_through_the_kernel() {
    needs!("fuse");
    if std::env::var_os("SESSIONFS_TEST_ALONE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        alone.args(["--exact", "model::random_sessions_keep_the_promises_through_the_kernel"]);
        let run = alone.env("SESSIONFS_TEST_ALONE", "1").output().unwrap();
        let out = String::from_utf8_lossy(&run.stdout);
        assert!(run.status.success() && out.contains(" 1 passed"), "{out}");
        return;
    }
    for seed in 100..104 {
        let world = World::new();
        let (root, mut system) = (world.root(), Kernel(&world));
        Session::<Kernel>::create_store(&root);
        system.mount();
        Session::run(&mut system, &root, seed, 300).assert_nothing_is_lost(&world.path("state/sessionfs"));
    }
}
