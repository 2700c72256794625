//! Tells a Windows drive that Linux sees under WSL, by the table of mounts. Other systems have no such table.

use std::path::Path;

use super::fs;

/// `path` is canonical.
pub fn is_on_windows_drive(path: &Path) -> bool {
    cfg!(target_os = "linux")
        && fs::read("/proc/self/mountinfo")
            .is_ok_and(|table| has_windows_drive_at(&String::from_utf8_lossy(&table), path))
}

fn has_windows_drive_at(table: &str, path: &Path) -> bool {
    let mounts = table.lines().filter_map(|line| {
        let (start, end) = line.split_once(" - ")?;
        let point = start.split(' ').nth(4)?.replace(r"\040", " ");
        path.starts_with(&point).then_some((point.len(), end))
    });
    // Of two mounts on one folder, the later hides the earlier.
    let Some((_, mount)) = mounts.max_by_key(|(depth, _)| *depth) else { return false };
    let mut fields = mount.split(' ');
    // WSL 1 names drvfs as the type. WSL 2 names it as the source, or among the options.
    fields.by_ref().take(2).any(|field| field.starts_with("drvfs"))
        || fields.any(|options| options.contains("aname=drvfs"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_innermost_mount_decides() {
        let table = r"60 1 8:32 / / rw - ext4 /dev/sdc rw
61 60 0:50 / /mnt/c rw,noatime - 9p C:\134 rw,dirsync,aname=drvfs;path=C:\;uid=1000
62 60 0:51 / /mnt/my\040disk rw shared:3 - drvfs D:\134 rw,case=off
63 60 0:52 / /mnt/e rw - virtiofs drvfsE0 rw
64 61 0:53 / /mnt/c/tmp rw - tmpfs none rw
65 60 0:54 / /mnt/share rw - 9p host rw,aname=share";
        let is_windows = |path: &str| super::has_windows_drive_at(table, path.as_ref());
        assert_eq!(["/mnt/c/Users/ana", "/mnt/my disk/a", "/mnt/e"].map(is_windows), [true; 3]);
        assert_eq!(["/home/ana", "/mnt/cd", "/mnt/c/tmp/a", "/mnt/share"].map(is_windows), [false; 4]);
    }
}
