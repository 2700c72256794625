//! Converts a working directory that the user gives, which may be on another machine, into the form that a log
//! holds.

use std::path::Path;

use super::locate;
use super::output::Failure;
use crate::agents::Platform;
use crate::command_line::CHOSEN_FOLDER;

/// Returns the directory as an agent on `platform` would write it.
pub fn for_sessions(given: &Path, platform: Platform) -> Result<String, Failure> {
    let refuse = |why: &str| Failure::about(given, why);
    let text = given.to_str().filter(|text| !text.trim().is_empty());
    let text = text.ok_or_else(|| refuse("a session's directory needs a name, in UTF-8"))?;
    let is_from_windows = !text.starts_with('/') && Platform::Windows.is_absolute(text.as_bytes());
    match platform {
        _ if text == CHOSEN_FOLDER && !given.exists() => Err(refuse(
            "this word only marks a place in the command; put the path of the project's folder there",
        )),
        Platform::Posix if is_from_windows || has_drive(text) => Err(refuse(
            "this is a Windows path; if these sessions are used on Windows, add --platform windows",
        )),
        _ if platform == Platform::HOST && given.is_file() => {
            Err(refuse("this is a file, and DIR must be a directory"))
        }
        _ if platform == Platform::HOST => Ok(locate::canonical(given).to_string_lossy().into_owned()),
        Platform::Posix if text.starts_with('/') => Ok(tidy(text, '/', 1)),
        Platform::Posix => Err(refuse("with --platform posix, give a whole path such as /home/ana/app")),
        Platform::Windows if is_from_windows => Ok(tidy(&text.replace('/', "\\"), '\\', 3)),
        Platform::Windows => from_wsl(&locate::canonical(given).to_string_lossy()).ok_or_else(|| {
            refuse(r"sessions on Windows need a whole path such as 'D:\code\app', in single quotes")
        }),
    }
}

/// Returns whether the text starts with a drive letter. That includes `D:codeapp`, which is what a shell makes of a
/// Windows path without quotes.
fn has_drive(text: &str) -> bool {
    matches!(text.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic()) && !Path::new(text).exists()
}

/// Removes the separators at the end of a path, but keeps at least its first `root` bytes.
fn tidy(path: &str, separator: char, root: usize) -> String {
    path.get(..path.trim_end_matches(separator).len().max(root)).unwrap_or(path).to_owned()
}

/// Converts a WSL path such as `/mnt/d/code` to the Windows path `D:\code`.
fn from_wsl(path: &str) -> Option<String> {
    let below = path.strip_prefix("/mnt/")?;
    let (drive, rest) = below.split_once('/').unwrap_or((below, ""));
    matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic())
        .then(|| format!("{}:\\{}", drive.to_ascii_uppercase(), rest.replace('/', "\\")))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_windows_directory_is_spelled_as_windows_does() {
        let on_windows = |given: &str| for_sessions(given.as_ref(), Platform::Windows).ok();
        for given in [r"D:\code\app", "D:/code/app/", "/mnt/d/code/app"] {
            assert_eq!(on_windows(given).as_deref(), Some(r"D:\code\app"));
        }
        assert_eq!(on_windows(r"D:\").as_deref(), Some(r"D:\"));
        assert_eq!(on_windows(r"\\server\share\").as_deref(), Some(r"\\server\share"));
        assert_eq!([on_windows("D:codeapp"), on_windows("/home/ana")], [None, None]);
        assert!(for_sessions(r"D:\code".as_ref(), Platform::Posix).is_err());
    }
}
