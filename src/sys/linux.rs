//! What only Linux has: `/proc`, which tells who is calling and what is mounted where, and glibc's malloc.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// A thread, or a process by its first thread. The start time tells it from a later one with the same number.
/// Its name is no part of its identity, because a program can change that at any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub id: u32,
    started: u64,
}

/// The addresses of a program's code and stack. They change when a process executes another program. They are
/// constant for a process that we have no right to inspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramImage([Option<u64>; 3]);

impl Task {
    /// Returns the thread with this id and the program that it runs now.
    ///
    /// Never call this while handling a `flush`: a process that closes files as it executes another program
    /// holds the lock that reading its `stat` needs.
    pub fn inspect(id: u32) -> Option<(Self, ProgramImage)> {
        let fields = stat(id)?;
        let image = ProgramImage([26, 27, 28].map(|field| number(&fields, field)));
        Some((Self { id, started: number(&fields, 22)? }, image))
    }

    /// Returns the first thread of the process that this thread belongs to.
    pub fn process(self) -> Option<Self> {
        let process = process_of(self.id)?;
        if process == self.id { Some(self) } else { Some(Self::inspect(process)?.0) }
    }

    pub fn exists(&self) -> bool {
        fs::exists(format!("/proc/{}", self.id)).unwrap_or(false)
    }

    /// Returns the command line, or only the program's name if the command line is gone or was overwritten.
    pub fn arguments(&self) -> Vec<OsString> {
        let line = fs::read(format!("/proc/{}/cmdline", self.id)).unwrap_or_default();
        let name = || fs::read(format!("/proc/{}/comm", self.id)).unwrap_or_default().trim_ascii().to_vec();
        let line = line.strip_suffix(b"\0").map_or_else(name, <[u8]>::to_vec);
        line.split(|&byte| byte == 0).map(|word| OsString::from_vec(word.to_vec())).collect()
    }
}

/// Returns the supplementary groups of a thread, or none if the thread cannot be seen.
pub fn groups_of(thread: u32) -> Vec<u32> {
    let status = fs::read(format!("/proc/{thread}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let groups = status.lines().find_map(|line| line.strip_prefix("Groups:")).unwrap_or_default();
    groups.split_ascii_whitespace().filter_map(|group| group.parse().ok()).collect()
}

pub fn process_of(thread: u32) -> Option<u32> {
    status(thread)?.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()
}

/// The signal that a thread is dying of, while it closes its files. `PF_SIGNALED` would not do: Node's
/// threads carry it after a clean exit.
pub fn dying_of(thread: u32) -> Option<u64> {
    let has_memory = status(thread)?.lines().any(|line| line.starts_with("VmSize:"));
    let exit_code = if has_memory { 0 } else { number(&stat(thread)?, 52)? };
    Some(exit_code & 0x7F).filter(|&signal| signal != 0)
}

/// Whether a process is gone, or only waits to be reaped.
pub fn has_ended(process: u32) -> bool {
    stat(process).is_none_or(|fields| fields.starts_with(['Z', 'X']))
}

fn status(thread: u32) -> Option<String> {
    Some(String::from_utf8_lossy(&read_small(&format!("/proc/{thread}/status"))?).into_owned())
}

/// Returns the fields of `stat` from the third on. The second is the name, which may hold any byte.
fn stat(id: u32) -> Option<String> {
    let line = read_small(&format!("/proc/{id}/stat"))?;
    let end_of_name = memchr::memrchr(b')', &line)?;
    Some(String::from_utf8_lossy(line.get(end_of_name + 2..)?).into_owned())
}

/// In one call, where `fs::read` would take five: this runs for every file that is read.
fn read_small(path: &str) -> Option<Vec<u8>> {
    let mut bytes = vec![0; 4096];
    let count = std::io::Read::read(&mut fs::File::open(path).ok()?, &mut bytes).ok()?;
    bytes.truncate(count);
    Some(bytes)
}

/// A field of `stat`, numbered as in proc(5).
fn number(fields: &str, field: usize) -> Option<u64> {
    fields.split_ascii_whitespace().nth(field - 3)?.parse().ok()
}

/// By default each of up to eight threads a core gets a heap of its own, which reserves 64 MiB and keeps
/// what the cache has freed in it from the others. And the buffers of each log would go back to the kernel, only
/// to be asked for again for the next.
///
/// Threads that each go through logs of their own free what they took, and would only wait for a shared heap.
pub fn tune_malloc(is_thread_per_log: bool) {
    let is_unlimited = rustix::process::getrlimit(rustix::process::Resource::As).current.is_none();
    #[cfg_attr(not(target_env = "gnu"), expect(unused_variables))]
    let heaps = if is_thread_per_log && is_unlimited { 4 } else { 1 };
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets numbers, under malloc's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, heaps);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
}

/// Where sessionfs is mounted, dead mounts included.
pub fn mountpoints() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let point = |line: &[u8]| {
        let mut fields = line.split(|&byte| byte == b' ');
        let point = fields.nth(4)?;
        (fields.skip_while(|field| *field != b"-").nth(1)? == b"fuse.sessionfs").then(|| unescape(point))
    };
    table.split(|&byte| byte == b'\n').filter_map(point).collect()
}

/// The table writes white space and backslashes as `\ooo`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at(part.len().min(3));
        bytes.push(digits.iter().fold(0, |byte: u8, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
