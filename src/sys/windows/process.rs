//! Runs editors, and hooks. Those go through cmd, as the scripts of npm do.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::ptr::null;

use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    TerminateJobObject,
};

use super::locks::owned;

pub const DEFAULT_EDITOR: &str = "notepad";

/// A command that runs `script` in the system's shell.
pub fn shell(script: &OsStr) -> Command {
    let mut shell = Command::new(std::env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into()));
    // With /s, cmd drops the outer quotes and reads the rest as it was typed.
    shell.args(["/d", "/s", "/c"]).raw_arg(OsString::from_iter(["\"".as_ref(), script, "\"".as_ref()]));
    shell
}

/// A command that opens `file` in `editor`: a program, or a command line such as `code --wait`. It does not
/// go through cmd, which would act on a `%` in the path.
pub fn editor(editor: &OsStr, file: &Path) -> Command {
    let line = editor.to_string_lossy();
    let (name, arguments) = match line.strip_prefix('"') {
        _ if Path::new(editor).is_file() => None,
        Some(quoted) => quoted.split_once('"'),
        None => line.split_once(' '),
    }
    .unwrap_or((&line, ""));
    let mut command = Command::new(program(name));
    command.raw_arg(arguments).arg(file);
    command
}

/// The standard library looks only for `.exe` files, and VS Code's command is `code.cmd`.
fn program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let files = |folder: PathBuf| ["exe", "cmd", "bat"].map(|ending| folder.join(format!("{name}.{ending}")));
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.flat_map(files).find(|file| file.is_file()).unwrap_or_else(|| name.into())
}

/// What a program wrote: UTF-8, or else in the console's code page, as cmd writes.
pub fn text_of_output(bytes: &[u8]) -> String {
    // The end of a longer output may start inside a character.
    let cut = bytes.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count();
    if let Ok(text) = str::from_utf8(&bytes[cut..]) {
        return text.to_owned();
    }
    let len = i32::try_from(bytes.len()).unwrap_or(i32::MAX);
    let mut text = vec![0; len as usize];
    // SAFETY: both buffers have at least `len` items.
    let count = unsafe { MultiByteToWideChar(CP_OEMCP, 0, bytes.as_ptr(), len, text.as_mut_ptr(), len) };
    String::from_utf16_lossy(&text[..count as usize])
}

/// A child process and all that it starts. They are killed if this process dies before it drops the group.
pub struct ProcessGroup(OwnedHandle);

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        // SAFETY: both arguments may be null, and the handle is new.
        let (job, code) = unsafe { owned(CreateJobObjectW(null(), null())) };
        let group = Self(job.ok_or_else(|| io::Error::from_raw_os_error(code as i32))?);
        group.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        let child = command.spawn()?;
        // SAFETY: both handles are open. It fails for a child that has ended, which needs no killing.
        unsafe { AssignProcessToJobObject(group.0.as_raw_handle(), child.as_raw_handle()) };
        Ok((group, child))
    }

    fn set_limits(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (job, class, size) =
            (self.0.as_raw_handle(), JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the struct and its size are those of the class.
        super::checked(unsafe { SetInformationJobObject(job, class, (&raw const limits).cast(), size) })
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        drop(self.set_limits(0));
    }
}

/// Windows has no such class of threads.
pub fn schedule_as_batch() {}
