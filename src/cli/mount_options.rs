//! Parses the options after `-o`. It also accepts the form in which `mount -t fuse.sessionfs` calls us, which is
//! `sessionfs ROOT MOUNTPOINT -o OPTS`.

use std::ffi::OsString;

use clap::CommandFactory;

use super::Cli;
use crate::mount::serve::{Guests, KernelOptions};
use crate::printable::Printable;

/// `mount` and fstab pass these options on, but they mean nothing here or already apply. `sync` is among them:
/// every save is synced anyway, and the kernel's `sync` would turn each write into a save.
const IGNORED: &str = "rw defaults auto noauto user users nouser owner group nofail _netdev dev nodev suid nosuid \
                       exec atime noatime relatime norelatime diratime nodiratime strictatime nostrictatime \
                       lazytime nolazytime sync async dirsync iversion noiversion nomand silent loud nonempty";

/// Rewrites the arguments for clap. It adds the word `mount`, which mount(8) leaves out, and turns each of our
/// flags within `-o` into an ordinary flag.
pub fn spelled_out(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let cli = Cli::command();
    let is_command = |word: &OsString| word == "help" || cli.find_subcommand(word).is_some();
    if let [_, root, mountpoint, rest @ ..] = &arguments[..]
        && [root, mountpoint].iter().all(|word| !word.as_encoded_bytes().starts_with(b"-"))
        && !is_command(root)
        && (rest.iter().any(|word| word == "-o") || std::path::Path::new(root).is_absolute())
    {
        arguments.insert(1, "mount".into());
    }
    let Some(mount) =
        cli.find_subcommand("mount").filter(|_| arguments.get(1).is_some_and(|word| word == "mount"))
    else {
        return arguments;
    };
    let as_flag = |option: &str| {
        let (name, value) =
            option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let name = name.replace('_', "-");
        let is_flag =
            mount.get_arguments().chain(cli.get_arguments()).any(|flag| flag.get_long() == Some(&name));
        is_flag.then(|| value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")))
    };
    let (mut words, mut spelled) = (arguments.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        if word != "-o" {
            spelled.push(word);
            continue;
        }
        let Some(options) = words.next() else { return [spelled, vec![word]].concat() };
        let options = options.to_string_lossy().into_owned();
        spelled.extend(
            options.split(',').map(|option| as_flag(option).unwrap_or_else(|| format!("-o={option}")).into()),
        );
    }
    spelled
}

/// Returns the options for the kernel, and whether the mount is read-only.
pub fn for_kernel(options: &[String]) -> Result<(KernelOptions, bool), String> {
    let (mut kernel, mut read_only) = (KernelOptions::default(), false);
    for option in options {
        match option.as_str() {
            "ro" => read_only = true,
            "allow_other" => kernel.guests = Guests::All,
            "allow_root" => kernel.guests = Guests::Root,
            "default_permissions" => kernel.default_permissions = true,
            "auto_unmount" => kernel.auto_unmount = true,
            "noexec" => kernel.no_exec = true,
            other
                if other.is_empty()
                    || IGNORED.split(' ').any(|ignored| ignored == other)
                    || ["x-", "comment=", "user="].iter().any(|start| other.starts_with(start)) => {}
            other => {
                return Err(format!(
                    "unknown mount option {}; see `sessionfs mount --help`",
                    Printable(other)
                ));
            }
        }
    }
    Ok((kernel, read_only))
}
