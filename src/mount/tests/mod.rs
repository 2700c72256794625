//! The filesystem against its model, without a kernel. `SESSIONFS_MODEL_RUNS` makes it longer.

mod model;

use std::path::PathBuf;

use model::{FOLDER, Mode, Session, System};

use super::changes::Changes;
use super::errno::Errno;
use super::files::OpenMode;
use super::fs::{Fs, Ownership};
use super::processes::Caller;
use super::{MountSettings, nodes};
use crate::store::{Config, Store};

/// Makes the requests that the kernel would.
struct Direct {
    fs: Fs,
    scratch: PathBuf,
    /// Of the session folder and those above it.
    folders: Vec<u64>,
}

fn me() -> Caller {
    Caller(std::process::id())
}

impl Direct {
    fn mount(scratch: PathBuf) -> Self {
        let (state_dir, cache_dir) = (Some(scratch.join("state")), Some(scratch.join("cache")));
        let store = Store::new(Config { state_dir, cache_dir, keep: usize::MAX, ..Config::default() });
        let settings = MountSettings {
            root: scratch.join("root"),
            mountpoint: "/mnt".into(),
            read_only: false,
            repair: false,
            announce: |_| {},
        };
        let (fs, mut folders) = (Fs::new(store, settings), Vec::new());
        for name in ["sessions"].into_iter().chain(FOLDER.split('/')) {
            folders.push(fs.lookup(me(), *folders.last().unwrap_or(&nodes::TOP), name.as_ref()).unwrap().id);
        }
        Self { fs, scratch, folders }
    }

    fn folder(&self) -> u64 {
        *self.folders.last().unwrap()
    }
}

impl System for Direct {
    /// A node and a handle.
    type File = (u64, u64);

    fn open(&mut self, name: &str, mode: Mode) -> Result<Self::File, i32> {
        let (append, truncate) = (mode == Mode::Append, mode == Mode::Truncate);
        let mode = OpenMode { read: true, write: mode != Mode::Read, append, truncate, exclusive: false };
        let ownership = Ownership {
            mode: 0o600,
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
        };
        let open = || match self.fs.lookup(me(), self.folder(), name.as_ref()) {
            Err(Errno::NOT_FOUND) if truncate => self
                .fs
                .create(me(), self.folder(), name.as_ref(), ownership, mode)
                .map(|(attr, handle)| (attr.id, handle)),
            found => found.and_then(|attr| {
                let opened = self.fs.open(me(), attr.id, mode);
                opened
                    .map(|(handle, _)| (attr.id, handle))
                    .inspect_err(|_| self.fs.services.nodes.forget(attr.id, 1))
            }),
        };
        open()
            .or_else(|errno| if errno == Errno::STALE { open() } else { Err(errno) })
            .map_err(|errno| errno.0)
    }

    fn read_all(&mut self, &(node, handle): &Self::File) -> Vec<u8> {
        self.fs.get_attr(me(), node, Some(handle)).unwrap();
        let mut all = Vec::new();
        loop {
            let before = all.len();
            let parts = self.fs.files.read(me(), handle, before as u64, 300).unwrap();
            parts.into_iter().for_each(|(piece, range)| all.extend(&piece[range]));
            if all.len() == before {
                return all;
            }
        }
    }

    fn write(&mut self, &(_, handle): &Self::File, offset: usize, bytes: &[u8]) -> Result<(), i32> {
        if bytes.is_empty() {
            Ok(())
        } else {
            self.fs.files.write(me(), handle, offset as u64, bytes).map_err(|errno| errno.0)
        }
    }

    fn truncate(&mut self, &(node, handle): &Self::File, len: usize) {
        let attr = self.fs.set_attr(me(), node, Some(handle), Some(len as u64), Changes::default()).unwrap();
        assert_eq!(attr.size, len as u64);
    }

    fn close(&mut self, (node, handle): Self::File) -> Result<(), i32> {
        let flushed = self.fs.files.flush(me(), handle, false);
        self.fs.files.release(handle);
        self.fs.services.nodes.forget(node, 1);
        flushed.map_err(|errno| errno.0)
    }

    fn rename(&mut self, from: &str, to: &str) -> Result<(), i32> {
        let rename = || self.fs.rename(me(), (self.folder(), from.as_ref()), (self.folder(), to.as_ref()));
        rename()
            .or_else(|errno| if errno == Errno::STALE { rename() } else { Err(errno) })
            .map_err(|errno| errno.0)
    }

    fn unlink(&mut self, name: &str) {
        self.fs.remove(self.folder(), name.as_ref()).unwrap();
    }

    fn remount(&mut self) {
        assert_eq!(
            (self.fs.services.nodes.len(), self.fs.files.len()),
            (1 + self.folders.len(), 0),
            "nodes or handles leak"
        );
        *self = Self::mount(self.scratch.clone());
    }
}

#[test]
fn random_sessions_keep_the_promises() {
    let runs = std::env::var("SESSIONFS_MODEL_RUNS").map_or(12, |runs| runs.parse().unwrap());
    for seed in 0..runs {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("root");
        Session::<Direct>::create_store(&root);
        let mut system = Direct::mount(scratch.path().to_owned());
        Session::run(&mut system, &root, seed, 300).assert_nothing_is_lost(&scratch.path().join("state"));
    }
}
