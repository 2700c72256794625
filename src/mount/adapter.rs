//! Translates between `fuser` and [`Fs`]. It decides only how long the kernel may keep an answer.

use std::ffi::OsStr;
use std::io::{self, IoSlice};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fuser::{
    AccessFlags, BsdFileFlags, FileAttr, FileHandle, FileType, FopenFlags, Generation, INodeNo, InitFlags,
    KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData,
    ReplyDirectory, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs, ReplyWrite,
    ReplyXattr, Request, TimeOrNow, WriteFlags,
};

use super::attr::{self, Attr};
use super::changes::Changes;
use super::errno::{Errno, Result};
use super::files::{Caching, Flock, OpenMode};
use super::fs::{Fs, Ownership};
use super::guests::Guest;
use super::leases::LEASE;
use super::processes::Caller;
use super::view::FileKind;
use super::workers::Workers;

/// How long the kernel may trust an answer, so that outside changes show within a second.
const FRESH: Duration = Duration::from_millis(700);
/// Tools size their buffers by this, and under direct I/O each buffer is a request.
const BLOCK_SIZE: u32 = 1 << 20;

pub struct Adapter {
    pub fs: Arc<Fs>,
    pub workers: Arc<Workers>,
    /// Whether the kernel is spared from opening folders. It then keeps one listing of a folder for all users, so
    /// this starts as false if the mount admits others. `init` also clears it if the kernel cannot do so.
    pub lists_without_opening: bool,
}

impl Adapter {
    fn run(&self, job: impl FnOnce(&Fs) + Send + 'static) {
        let fs = self.fs.clone();
        self.workers.run(move || job(&fs));
    }

    fn guest(&self, request: &Request) -> Option<Guest> {
        // A request has no ids only on an id-mapped mount. Its caller then owns nothing.
        let [uid, gid] = [request.uid(), request.gid()].map(|id| id.unwrap_or(u32::MAX));
        Guest::of(Caller(request.pid()), uid, gid, self.fs.services.context.owner.0)
    }
}

/// Logs that a request failed, and returns the errno for its reply. Where there is more to say about the cause,
/// the line before this one in the log says it.
fn failed(request: &str, errno: Errno) -> fuser::Errno {
    log::debug!("{request} failed: {}", io::Error::from_raw_os_error(errno.0));
    fuser::Errno::from_i32(errno.0)
}

/// Replies to the named request with the error, or else with the answer that the expression sends.
macro_rules! answer {
    ($request:expr, $reply:ident, $result:expr, |$value:pat_param| $send:expr) => {
        match $result {
            Ok($value) => $send,
            Err(errno) => $reply.error(failed($request, errno)),
        }
    };
}

fn reply_empty(request: &str, reply: ReplyEmpty, result: Result<()>) {
    answer!(request, reply, result, |()| reply.ok());
}

fn reply_entry(request: &str, reply: ReplyEntry, result: Result<Attr>) {
    answer!(request, reply, result, |attr| reply.entry_with_ttls(
        &entry_attr_ttl(&attr),
        &name_ttl(&attr),
        &file_attr(&attr, attr.id),
        Generation(0)
    ));
}

fn reply_attributes(request: &str, reply: ReplyAttr, result: Result<Attr>) {
    answer!(request, reply, result, |attr| reply.attr(&attr_ttl(&attr), &file_attr(&attr, attr.number)));
}

fn attr_ttl(attr: &Attr) -> Duration {
    if attr.is_volatile { Duration::ZERO } else { FRESH }
}

/// `fuser` sends an entry's id as its `st_ino` too. Where they differ, `stat` must ask again.
fn entry_attr_ttl(attr: &Attr) -> Duration {
    if attr.id == attr.number { attr_ttl(attr) } else { Duration::ZERO }
}

/// A file's name is looked up at each use: after a save it leads to another node.
fn name_ttl(attr: &Attr) -> Duration {
    if attr.kind == FileKind::Folder { FRESH } else { Duration::ZERO }
}

fn file_type(kind: FileKind) -> FileType {
    match kind {
        FileKind::Folder => FileType::Directory,
        FileKind::File => FileType::RegularFile,
        FileKind::Link => FileType::Symlink,
    }
}

fn file_attr(attr: &Attr, ino: u64) -> FileAttr {
    FileAttr {
        ino: INodeNo(ino),
        size: attr.size,
        // Fewer would make `cp` and `tar` look for holes.
        blocks: attr.size.div_ceil(512),
        atime: attr.modified,
        mtime: attr.modified,
        ctime: attr.changed,
        crtime: attr.changed,
        kind: file_type(attr.kind),
        perm: attr.mode as u16,
        // For a folder, 1 tells `find` that the count is unknown.
        nlink: 1,
        uid: attr.uid,
        gid: attr.gid,
        rdev: 0,
        blksize: if attr.kind == FileKind::File { BLOCK_SIZE } else { 4096 },
        flags: 0,
    }
}

/// For a listed entry of which the kernel must keep nothing: it would apply any stand-in to a file that is
/// being read. `fuser` cannot send the node id 0 that says so, but an impossible size has the same effect.
fn name_only(id: u64, kind: FileKind) -> Attr {
    let never = SystemTime::UNIX_EPOCH;
    Attr {
        id,
        number: id,
        kind,
        size: u64::MAX,
        mode: 0,
        uid: 0,
        gid: 0,
        modified: never,
        changed: never,
        is_volatile: true,
    }
}

fn open_mode(flags: i32) -> OpenMode {
    let access = flags & libc::O_ACCMODE;
    let (append, truncate) = (flags & libc::O_APPEND != 0, flags & libc::O_TRUNC != 0);
    let exclusive = flags & libc::O_EXCL != 0;
    OpenMode { read: access != libc::O_WRONLY, write: access != libc::O_RDONLY, append, truncate, exclusive }
}

fn ownership(mode: u32, umask: u32, owner: Owner) -> Ownership {
    Ownership { mode: mode & !umask & 0o7777, uid: owner.uid, gid: owner.gid }
}

impl fuser::Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        // Without it, `>` looks like a `truncate` to 0, which would be judged at once.
        let missing = |_| io::Error::other("this kernel's FUSE lacks atomic O_TRUNC");
        config.add_capabilities(InitFlags::FUSE_ATOMIC_O_TRUNC).map_err(missing)?;
        let _ = config.add_capabilities(InitFlags::FUSE_PARALLEL_DIROPS);
        let _ = config.add_capabilities(InitFlags::FUSE_FLOCK_LOCKS);
        self.lists_without_opening &= config.add_capabilities(InitFlags::FUSE_NO_OPENDIR_SUPPORT).is_ok();
        // Without the second, listing a log's frames would make a node for each.
        let _ = config.add_capabilities(InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_READDIRPLUS_AUTO);
        Ok(())
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let (guest, caller, name) = (self.guest(request), Caller(request.pid()), name.to_owned());
        self.run(move |fs| {
            reply_entry("lookup", reply, fs.lookup_as(guest.as_ref(), caller, parent.0, &name))
        });
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        self.fs.services.nodes.forget(node.0, lookups);
    }

    fn getattr(&self, request: &Request, node: INodeNo, handle: Option<FileHandle>, reply: ReplyAttr) {
        let caller = Caller(request.pid());
        self.run(move |fs| {
            reply_attributes("getattr", reply, fs.get_attr(caller, node.0, handle.map(|handle| handle.0)))
        });
    }

    fn setattr(
        &self,
        request: &Request,
        node: INodeNo,
        mode: Option<u32>,
        uid: Option<u32>,
        gid: Option<u32>,
        size: Option<u64>,
        _atime: Option<TimeOrNow>,
        mtime: Option<TimeOrNow>,
        _ctime: Option<SystemTime>,
        handle: Option<FileHandle>,
        _crtime: Option<SystemTime>,
        _chgtime: Option<SystemTime>,
        _bkuptime: Option<SystemTime>,
        _flags: Option<BsdFileFlags>,
        _kill_suid_gid: bool,
        reply: ReplyAttr,
    ) {
        let modified = match mtime {
            Some(TimeOrNow::SpecificTime(time)) => Some(time),
            // The time that comes with a new size is not the writer's choice.
            Some(TimeOrNow::Now) if size.is_none() => Some(SystemTime::now()),
            _ => None,
        };
        let (caller, changes) = (Caller(request.pid()), Changes { mode, uid, gid, modified });
        self.run(move |fs| {
            reply_attributes(
                "setattr",
                reply,
                fs.set_attr(caller, node.0, handle.map(|handle| handle.0), size, changes),
            )
        });
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        self.run(move |fs| {
            answer!("readlink", reply, fs.read_link(node.0), |target| reply
                .data(target.as_os_str().as_bytes()))
        });
    }

    fn mkdir(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        umask: u32,
        owner: Owner,
        reply: ReplyEntry,
    ) {
        let (caller, name) = (Caller(request.pid()), name.to_owned());
        self.run(move |fs| {
            reply_entry(
                "mkdir",
                reply,
                fs.make_folder(caller, parent.0, &name, ownership(mode, umask, owner)),
            )
        });
    }

    fn mknod(&self, _: &Request, _: INodeNo, _: &OsStr, _: u32, _: u32, _: u32, _: Owner, reply: ReplyEntry) {
        reply.error(failed("mknod", Errno::FORBIDDEN));
    }

    fn symlink(&self, _: &Request, _: INodeNo, _: &OsStr, _: &Path, _: Owner, reply: ReplyEntry) {
        reply.error(failed("symlink", Errno::FORBIDDEN));
    }

    fn link(&self, _: &Request, _: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = name.to_owned();
        self.run(move |fs| reply.error(failed("link", fs.link(parent.0, &name))));
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = name.to_owned();
        self.run(move |fs| reply_empty("unlink", reply, fs.remove(parent.0, &name)));
    }

    fn rmdir(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.unlink(request, parent, name, reply);
    }

    fn rename(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        // The kernel has checked RENAME_NOREPLACE itself.
        if !RenameFlags::RENAME_NOREPLACE.contains(flags) {
            return reply.error(failed("rename", Errno::INVALID));
        }
        let (caller, name, new_name) = (Caller(request.pid()), name.to_owned(), new_name.to_owned());
        self.run(move |fs| {
            reply_empty("rename", reply, fs.rename(caller, (parent.0, &name), (new_parent.0, &new_name)))
        });
    }

    fn open(
        &self,
        request: &Request,
        node: INodeNo,
        flags: OpenFlags,
        _kill_suid_gid: bool,
        reply: ReplyOpen,
    ) {
        let (caller, mode) = (Caller(request.pid()), open_mode(flags.0));
        self.run(move |fs| {
            answer!("open", reply, fs.open(caller, node.0, mode), |(handle, caching)| {
                let mut flags = match caching {
                    Caching::None => FopenFlags::FOPEN_DIRECT_IO,
                    Caching::Anew => FopenFlags::empty(),
                    Caching::Keep => FopenFlags::FOPEN_KEEP_CACHE,
                };
                flags.set(FopenFlags::FOPEN_NOFLUSH, !mode.changes());
                reply.opened(FileHandle(handle), flags);
                if !mode.changes() {
                    fs.read_ahead_of(node.0);
                }
            });
        });
    }

    fn create(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        umask: u32,
        flags: i32,
        _kill_suid_gid: bool,
        owner: Owner,
        reply: ReplyCreate,
    ) {
        let (caller, name) = (Caller(request.pid()), name.to_owned());
        self.run(move |fs| {
            let created = fs.create(caller, parent.0, &name, ownership(mode, umask, owner), open_mode(flags));
            answer!("create", reply, created, |(attr, handle)| {
                let (never, direct) = (Duration::ZERO, FopenFlags::FOPEN_DIRECT_IO);
                reply.created_with_ttls(
                    &never,
                    &never,
                    &file_attr(&attr, attr.id),
                    Generation(0),
                    FileHandle(handle),
                    direct,
                );
            });
        });
    }

    fn read(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        owner: Option<LockOwner>,
        reply: ReplyData,
    ) {
        // Only a direct read has a lock owner. The page cache belongs to no process.
        let (caller, fills_pages) = (Caller(request.pid()), owner.is_none());
        self.run(move |fs| {
            let allowed = if fills_pages { fs.files.ensure_may_fill_pages(handle.0) } else { Ok(()) };
            let read = allowed.and_then(|()| fs.files.read(caller, handle.0, offset, size.into()));
            answer!("read", reply, read, |parts| {
                let slices: Vec<_> =
                    parts.iter().map(|(piece, range)| IoSlice::new(&piece[range.clone()])).collect();
                // `writev` takes only so many, and a much damaged log has tiny pieces.
                match slices.len() {
                    ..=512 => reply.data_vectored(&slices),
                    _ => {
                        reply.data(&slices.iter().flat_map(|slice| slice.iter().copied()).collect::<Vec<_>>())
                    }
                }
            });
        });
    }

    fn write(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let (caller, data) = (Caller(request.pid()), data.to_vec());
        self.run(move |fs| {
            answer!("write", reply, fs.files.write(caller, handle.0, offset, &data), |()| reply
                .written(data.len() as u32))
        });
    }

    fn fallocate(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        length: u64,
        mode: i32,
        reply: ReplyEmpty,
    ) {
        if mode != 0 || offset != 0 {
            return reply.error(failed("fallocate", Errno::UNSUPPORTED));
        }
        let caller = Caller(request.pid());
        self.run(move |fs| reply_empty("fallocate", reply, fs.files.allocate(caller, handle.0, length)));
    }

    fn flush(&self, request: &Request, _: INodeNo, handle: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        let caller = Caller(request.pid());
        self.run(move |fs| reply_empty("flush", reply, fs.files.flush(caller, handle.0, false)));
    }

    fn fsync(&self, request: &Request, node: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        let caller = Caller(request.pid());
        self.run(move |fs| reply_empty("fsync", reply, fs.sync(caller, node.0, handle.0)));
    }

    fn release(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        self.run(move |fs| {
            fs.files.release(handle.0);
            reply.ok();
        });
    }

    fn flock(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        _: LockOwner,
        kind: i32,
        _pid: u32,
        waits: bool,
        reply: ReplyEmpty,
    ) {
        let lock = match kind {
            libc::F_RDLCK => Flock::Shared,
            libc::F_WRLCK => Flock::Exclusive,
            _ => Flock::None,
        };
        let caller = Caller(request.pid());
        self.run(move |fs| reply_empty("flock", reply, fs.flock(caller, node.0, handle.0, lock, waits)));
    }

    /// "Not implemented" stops the kernel from opening and releasing folders, if it can do without.
    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        match self.lists_without_opening {
            true => reply.error(fuser::Errno::from_i32(libc::ENOSYS)),
            false => reply.opened(FileHandle(0), FopenFlags::empty()),
        }
    }

    fn readdir(
        &self,
        request: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        let guest = self.guest(request);
        self.run(move |fs| {
            let listed = fs.listings.list(guest.as_ref(), node.0, offset, |next, name, id, kind| {
                reply.add(INodeNo(id), next, file_type(kind), name)
            });
            answer!("readdir", reply, listed, |()| reply.ok());
        });
    }

    fn readdirplus(
        &self,
        request: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        mut reply: ReplyDirectoryPlus,
    ) {
        let guest = self.guest(request);
        self.run(move |fs| {
            let listed =
                fs.listings.list_with_attrs(guest.as_ref(), node.0, offset, |next, name, id, kind, attr| {
                    let name_ttl = attr.as_ref().map_or(Duration::ZERO, |attr| name_ttl(attr).max(LEASE));
                    let attr_ttl = attr.as_ref().map_or(Duration::ZERO, entry_attr_ttl);
                    let attr = file_attr(&attr.unwrap_or_else(|| name_only(id, kind)), id);
                    reply.add_with_ttls(INodeNo(id), next, name, &attr_ttl, &name_ttl, &attr, Generation(0))
                });
            answer!("readdirplus", reply, listed, |()| reply.ok());
        });
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        reply.ok();
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        self.run(move |fs| {
            answer!(
                "statfs",
                reply,
                rustix::fs::statvfs(&fs.services.context.root.folder).map_err(Errno::from),
                |store| {
                    let [block, longest_name] = [store.f_frsize, store.f_namemax].map(|value| value as u32);
                    reply.statfs(
                        store.f_blocks,
                        store.f_bfree,
                        store.f_bavail,
                        store.f_files,
                        store.f_ffree,
                        block,
                        longest_name,
                        block,
                    );
                }
            );
        });
    }

    fn access(&self, _: &Request, node: INodeNo, mask: AccessFlags, reply: ReplyEmpty) {
        let wanted = rustix::fs::Access::from_bits_truncate(mask.bits() as _);
        self.run(move |fs| {
            reply_empty(
                "access",
                reply,
                fs.services.nodes.get(node.0).and_then(|node| attr::access(&node, wanted)),
            )
        });
    }

    /// There are none. The other xattr calls keep their default, ENOSYS, which stops the kernel asking
    /// before every write and reaches callers as "not supported".
    fn listxattr(&self, _: &Request, _: INodeNo, size: u32, reply: ReplyXattr) {
        if size == 0 { reply.size(0) } else { reply.data(&[]) }
    }
}
