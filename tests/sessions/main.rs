//! Runs each `tests/sessions/AREA/NAME.sh` as the test `AREA::NAME`. The files are found at run time.
//!
//! # How to add a test
//!
//! Write a file whose name says what must hold. Nothing lists it, and nothing is compiled again.
//!
//! ```sh
//! # needs: fuse jq
//! # time limit: 300
//! add_log chat format=3 turns=5
//! sessionfs mount $MNT
//! fails sed -i 5d $LOG; has ': seq: ' $MNT/errors
//! snapshot check_of_a_sound_log 0 sessionfs check
//! ```
//!
//! - Both header lines are optional. A need is `fuse`, `harness` (the newest DSH), `harness-RELEASE` (an older one),
//!   `codex`, `root`, `windows` (`$SESSIONFS_EXE`, from `scripts/windows/cargo build`) or a program. The limit is in
//!   seconds. A loop over releases goes through `$(installed RELEASE…)`.
//! - The session runs in a scratch folder with its own home. `tests/common/session.sh` has its variables,
//!   fixtures (`add_log`, `add_recording`) and assertions.
//! - Every command must succeed, also inside `$(…)`. As under `set -e`, one that is negated or stands before `&&`
//!   or `||` may fail, so assert with `fails` and `lacks`, not with `!`.
//! - Run it with `cargo test --test sessions -- NAME`. `INSTA_UPDATE=always` writes its snapshots; read them.
//! - `AREA/parts/` holds shell that is no test by itself. A session takes it in with `source "$PARTS/FILE.sh"`.
//! - A test that needs Rust goes in `tests/suite/AREA.rs`, and runs its shell with
//!   `world.set("VARIABLE", value).run("AREA/parts/FILE.sh")`. Run it with `cargo test --test suite -- NAME`.

#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod fixture;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use common::{SESSIONS, World};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("--print-log") => fixture::print(&arguments[1..]),
        Some("--add-log") => fixture::add(&arguments[1..]),
        _ => return libtest_mimic::run(&Arguments::from_args(), sessions()).exit_code(),
    }
    ExitCode::SUCCESS
}

/// Sorted, and none if `folder` is no folder.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().to_owned()
}

fn sessions() -> Vec<Trial> {
    let files = entries(Path::new(SESSIONS)).into_iter().flat_map(|area| entries(&area));
    let trials: Vec<_> = (files.filter(|file| file.extension() == Some("sh".as_ref())))
        .map(|file| (name_of(file.parent().unwrap()), name_of(&file)))
        .map(|(area, name)| Trial::ignorable_test(format!("{area}::{name}"), move || run(&area, &name)))
        .collect();
    assert!(!trials.is_empty(), "no session in {SESSIONS}");
    trials
}

fn run(area: &str, name: &str) -> Result<Completion, Failed> {
    let file = format!("{area}/{name}.sh");
    let text = fs::read_to_string(Path::new(SESSIONS).join(&file))?;
    let header = |key| text.lines().find_map(|line| line.strip_prefix(key));

    let needs: Vec<_> = header("# needs:").unwrap_or_default().split_whitespace().collect();
    if !common::has_all(&file, &needs) {
        return Ok(Completion::ignored_with(format!("needs {}", needs.join(", "))));
    }
    let mut world = World::new();
    if let Some(seconds) = header("# time limit:") {
        world.time_limit = Duration::from_secs(seconds.trim().parse()?);
    }
    world
        .set("RUNNER", std::env::current_exe()?.display())
        .set("SNAPSHOTS", world.path(".snapshots").display());
    world.try_run(&file)?;
    compare_snapshots(&world, area);
    Ok(Completion::Completed)
}

/// Holds what the session gave to `snapshot` against `AREA/snapshots/`.
fn compare_snapshots(world: &World, area: &str) {
    let scratch = world.path("").display().to_string();
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(Path::new(SESSIONS).join(area).join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for file in entries(&world.path(".snapshots")) {
        let printed = fs::read_to_string(&file).unwrap().replace(scratch.trim_end_matches('/'), "/scratch");
        settings.bind(|| insta::assert_snapshot!(name_of(&file), printed));
    }
}

/// Only the standard harness compiles this, and it would run no session and pass.
#[test]
fn the_standard_harness_is_off() {
    panic!("Cargo.toml needs a [[test]] entry for `sessions` with `harness = false`");
}
