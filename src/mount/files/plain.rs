//! A handle on a file that shows as it is.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use super::mode::{OpenMode, Parts, clip, one_part};
use super::services::Services;
use crate::mount::errno::{Errno, Result};
use crate::mount::processes::{Caller, LastCaller};

pub struct PlainFile {
    pub file: Arc<File>,
    pub mode: OpenMode,
    pub writer: LastCaller,
}

impl PlainFile {
    /// `create` is the mode of a file to make.
    pub fn open(services: &Services, real: &Path, mode: OpenMode, create: Option<u32>) -> Result<Self> {
        let mut options = File::options();
        options.read(mode.read || !mode.write).write(mode.changes() || create.is_some());
        options.create_new(create.is_some()).mode(create.unwrap_or(0) & 0o777);
        options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let file = options.open(services.context.root.file_beneath(real)?)?;
        let metadata = file.metadata()?;
        // Its other name may be a log, or lie outside the root.
        if !metadata.is_file() || mode.changes() && metadata.nlink() > 1 {
            return Err(Errno::FORBIDDEN);
        }
        if mode.truncate || create.is_some() {
            services.processes.forget_file(real);
            if metadata.len() > 0 {
                file.set_len(0)?;
            }
        }
        Ok(Self { file: Arc::new(file), mode, writer: LastCaller::default() })
    }

    pub fn read(&self, wanted: Range<u64>) -> Result<Parts> {
        let range = clip(&wanted, self.file.metadata()?.len());
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let count = self.file.read_at(&mut bytes, range.start)?;
        bytes.truncate(count);
        Ok(one_part(bytes))
    }

    /// `real` is where the file is by now.
    pub fn write(
        &mut self,
        services: &Services,
        caller: Caller,
        real: &Path,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let offset = if self.mode.append { self.file.metadata()?.len() } else { offset };
        self.file.write_all_at(bytes, offset)?;
        services.processes.note_write(real, self.writer.process(caller, &services.processes));
        services.context.activity.note_write();
        Ok(())
    }
}
