//! Syncs a whole filesystem in one call, where that is as safe as syncing each of its files.

use std::io;

use super::fs::File;

/// A mounted filesystem that [`Self::sync`] makes durable as a whole.
pub struct FileSystem {
    /// Any open file of it.
    member: File,
    #[cfg(target_os = "linux")]
    device: u64,
}

#[cfg(target_os = "linux")]
impl FileSystem {
    /// Returns the filesystem of `file` if it is ext4, XFS or Btrfs. Network and FUSE filesystems may not pass
    /// `syncfs` on to their server, and before Linux 5.8 the call does not report a failed write.
    pub fn of(file: &File) -> Option<Self> {
        const TRUSTED: [u32; 3] = [0xEF53, 0x5846_5342, 0x9123_683E];
        if !TRUSTED.contains(&(rustix::fs::fstatfs(file).ok()?.f_type as u32)) {
            return None;
        }
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
        let mut numbers = release.split(|character: char| !character.is_ascii_digit()).map(str::parse::<u32>);
        if (numbers.next()?.ok()?, numbers.next()?.ok()?) < (5, 8) {
            return None;
        }
        Some(Self { member: file.try_clone().ok()?, device: device_of(file)? })
    }

    pub fn holds(&self, file: &File) -> bool {
        device_of(file) == Some(self.device)
    }

    pub fn sync(&self) -> io::Result<()> {
        rustix::fs::syncfs(&self.member)?;
        // Without a journal, ext4 writes its last metadata after it has flushed the disk's cache.
        super::sync_all(&self.member)
    }
}

#[cfg(target_os = "linux")]
fn device_of(file: &File) -> Option<u64> {
    file.metadata().ok().as_ref().map(std::os::unix::fs::MetadataExt::dev)
}

/// Other systems have no such call, so there is never a value of this type.
#[cfg(not(target_os = "linux"))]
impl FileSystem {
    pub fn of(_: &File) -> Option<Self> {
        None
    }

    pub fn holds(&self, _: &File) -> bool {
        false
    }

    pub fn sync(&self) -> io::Result<()> {
        super::sync_all(&self.member)
    }
}
