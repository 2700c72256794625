//! The logs behind `add_log` and `stored_log` of `session.sh`, which calls this binary for them.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::common::Log;

/// The log that `ID OPTION…` describes.
fn build(arguments: &[String]) -> Log {
    let (id, options) = arguments.split_first().expect("a session's id");
    let (mut format, mut turns, mut from_frame, mut poisoned, mut compressed) = (4, 3, 0, false, true);
    for option in options {
        match option.split_once('=').unwrap_or((option, "")) {
            ("format", number) => format = number.parse().expect("a format"),
            ("turns", number) => turns = number.parse().expect("a count of turns"),
            ("from_frame", number) => from_frame = number.parse().expect("a frame's number"),
            ("poisoned", "") => poisoned = true,
            ("plain", "") => compressed = false,
            _ => panic!("a log has no option {option}"),
        }
    }
    let mut log = if poisoned {
        Log::poisoned(id, format).turns(u64::checked_sub(turns, 3).expect("three turns or more"))
    } else {
        Log::new(id, format).turns(turns)
    };
    log.compressed = compressed;
    log.frames.drain(..from_frame);
    log
}

pub fn print(arguments: &[String]) {
    std::io::stdout().write_all(&build(arguments).stored()).unwrap();
}

pub fn add(arguments: &[String]) {
    let log = build(arguments);
    let path = PathBuf::from(std::env::var_os("ROOT").unwrap()).join(log.path());
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.unwrap().write_all(&log.stored()).unwrap();
}
