//! Access lists (DACLs), which do on Windows what a mode does on Unix.
//!
//! A new file or folder inherits the access list of its parent. That is wrong in two cases. A new version of a log
//! must be exactly as open as the file that it replaces, which may have a list of its own. And our state and cache
//! folders hold text from logs, so they must stay closed to other users even in a place that is open to them.

use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED};
use windows_sys::Win32::Security::{
    ACL, ACL_REVISION, AddAccessAllowedAceEx, CONTAINER_INHERIT_ACE, CreateWellKnownSid,
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, GetSecurityDescriptorControl, GetTokenInformation,
    InitializeAcl, InitializeSecurityDescriptor, OBJECT_INHERIT_ACE, PSECURITY_DESCRIPTOR, PSID,
    SE_DACL_AUTO_INHERIT_REQ, SE_DACL_AUTO_INHERITED, SE_DACL_PROTECTED, SECURITY_ATTRIBUTES,
    SECURITY_DESCRIPTOR, SetKernelObjectSecurity, SetSecurityDescriptorControl, SetSecurityDescriptorDacl,
    TOKEN_QUERY, TOKEN_USER, TokenUser, WELL_KNOWN_SID_TYPE, WinBuiltinAdministratorsSid, WinLocalSystemSid,
};
use windows_sys::Win32::Storage::FileSystem::{CreateDirectoryW, FILE_ALL_ACCESS, READ_CONTROL, WRITE_DAC};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::file::{File, options};
use super::paths::verbatim;
use super::{checked, wide};

const DESCRIPTOR_REVISION: u32 = 1;
/// An access list has at most 64 KiB, and its descriptor adds a short header.
const LONGEST_DESCRIPTOR: u32 = 65 << 10;
/// A SID has at most 68 bytes. This also holds a `TOKEN_USER` with its SID, or an access list of three entries.
const SMALL_BUFFER: u32 = 512;

/// Returns zeroed memory of `bytes` bytes, aligned for any of the structures of this module.
fn buffer(bytes: u32) -> Vec<u64> {
    vec![0; bytes.div_ceil(8) as usize]
}

/// Gives `to` the access list of `from`. It does nothing on a filesystem that has no access lists, such as FAT.
pub fn copy_access_list(from: &File, to: &File) -> io::Result<()> {
    let copy = || {
        let (from, mut memory) = (from.get()?, buffer(LONGEST_DESCRIPTOR));
        let descriptor: PSECURITY_DESCRIPTOR = memory.as_mut_ptr().cast();
        let (mut needed, mut control, mut revision) = (0, 0, 0);
        // SAFETY: the handle is open, the buffer has the size given, and the first call fills it with a descriptor.
        unsafe {
            let (handle, wanted) = (from.as_raw_handle(), DACL_SECURITY_INFORMATION);
            checked(GetKernelObjectSecurity(handle, wanted, descriptor, LONGEST_DESCRIPTOR, &mut needed))?;
            checked(GetSecurityDescriptorControl(descriptor, &mut control, &mut revision))?;
            // Windows keeps the mark that a list follows its parent's only if it is asked to.
            if control & SE_DACL_AUTO_INHERITED != 0 {
                let request = SE_DACL_AUTO_INHERIT_REQ;
                checked(SetSecurityDescriptorControl(descriptor, request, request))?;
            }
            set_access_list(&to.path()?, descriptor)
        }
    };
    ignore_if_unsupported(copy())
}

/// Makes the missing folders of `path`. Only this user, the administrators and the system can enter them.
pub fn create_private_folders(path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
    missing.into_iter().rev().try_for_each(|folder| {
        // Another process may have just made it.
        create_private_folder(folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    })
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let name = wide(verbatim(folder)?);
    with_private_descriptor(|descriptor| {
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        let attributes =
            SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor, bInheritHandle: 0 };
        // SAFETY: the name ends in NUL, and the descriptor is valid during this call.
        checked(unsafe { CreateDirectoryW(name.as_ptr(), &attributes) })
    })
}

/// Closes an empty folder to other users. What is made in it later inherits that.
pub fn make_folder_private(folder: &Path) -> io::Result<()> {
    // SAFETY: the descriptor is valid during this call.
    ignore_if_unsupported(with_private_descriptor(|descriptor| unsafe {
        set_access_list(folder, descriptor)
    }))
}

/// # Safety
/// `descriptor` must point to a valid security descriptor.
unsafe fn set_access_list(path: &Path, descriptor: PSECURITY_DESCRIPTOR) -> io::Result<()> {
    let file = options().access_mode(READ_CONTROL | WRITE_DAC).open(path)?;
    // SAFETY: the handle is open, and the caller vouches for the descriptor.
    checked(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), DACL_SECURITY_INFORMATION, descriptor) })
}

/// Calls `apply` with a descriptor that inherits nothing, and gives all rights to this user, the administrators
/// and the system. Those are the three that a user's profile is open to.
fn with_private_descriptor(apply: impl FnOnce(PSECURITY_DESCRIPTOR) -> io::Result<()>) -> io::Result<()> {
    let user = token_user()?;
    let (mut system, mut administrators) =
        (well_known_sid(WinLocalSystemSid)?, well_known_sid(WinBuiltinAdministratorsSid)?);
    let (mut list_memory, mut descriptor_memory) = (buffer(SMALL_BUFFER), SECURITY_DESCRIPTOR::default());
    let list: *mut ACL = list_memory.as_mut_ptr().cast();
    let descriptor: PSECURITY_DESCRIPTOR = (&raw mut descriptor_memory).cast();
    // SAFETY: `user` holds a `TOKEN_USER`, the list has the size given, and every buffer outlives `apply`.
    unsafe {
        let user = (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        let trusted: [PSID; 3] = [user, system.as_mut_ptr().cast(), administrators.as_mut_ptr().cast()];
        checked(InitializeAcl(list, SMALL_BUFFER, ACL_REVISION))?;
        for sid in trusted {
            let inheritance = OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE;
            checked(AddAccessAllowedAceEx(list, ACL_REVISION, inheritance, FILE_ALL_ACCESS, sid))?;
        }
        checked(InitializeSecurityDescriptor(descriptor, DESCRIPTOR_REVISION))?;
        checked(SetSecurityDescriptorDacl(descriptor, 1, list, 0))?;
        checked(SetSecurityDescriptorControl(descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED))?;
    }
    apply(descriptor)
}

/// Returns a buffer with the `TOKEN_USER` of this process, which points to a SID in the same buffer.
fn token_user() -> io::Result<Vec<u64>> {
    let (mut token, mut user, mut needed) = (null_mut(), buffer(SMALL_BUFFER), 0);
    // SAFETY: the first call gives us a new handle, and the buffer has the size given.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let memory = user.as_mut_ptr().cast();
        checked(GetTokenInformation(token.as_raw_handle(), TokenUser, memory, SMALL_BUFFER, &mut needed))?;
    }
    Ok(user)
}

fn well_known_sid(kind: WELL_KNOWN_SID_TYPE) -> io::Result<Vec<u64>> {
    let (mut sid, mut size) = (buffer(SMALL_BUFFER), SMALL_BUFFER);
    // SAFETY: the buffer has the size given, and these kinds need no domain.
    checked(unsafe { CreateWellKnownSid(kind, null_mut(), sid.as_mut_ptr().cast(), &mut size) })?;
    Ok(sid)
}

fn ignore_if_unsupported(result: io::Result<()>) -> io::Result<()> {
    match result.as_ref().map_err(|error| error.raw_os_error().unwrap_or_default() as u32) {
        Err(ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION) => Ok(()),
        _ => result,
    }
}
