//! The assertions of `session.sh` fail when they should. Every other test rests on that.

use std::time::Duration;

use crate::common::World;

/// Each script is followed by a command that succeeds, so that its last status alone fails nothing.
#[track_caller]
fn assert_outcomes(passing: &[&str], failing: &[&str]) {
    let run = |script| World::new().try_sh(&format!("echo word >file\n{script}\ntrue"));
    for script in passing {
        assert_eq!(run(script).err(), None, "{script}");
    }
    for script in failing {
        assert!(run(script).is_err(), "{script} passed");
    }
}

#[test]
fn has_and_lacks_need_a_readable_file_and_a_valid_pattern() {
    assert_outcomes(
        &["has 'w.rd' file", "lacks other file", "lacks word /dev/null"],
        &[
            "has other file",
            "has word missing",
            "lacks word file",
            "lacks word missing",
            "lacks word home",
            "lacks '(' file",
        ],
    );
}

#[test]
fn a_command_that_fails_in_a_substitution_fails_the_session() {
    assert_outcomes(
        &[r#"is "$(cat file)" word"#, r#"is "$(false || true)" """#, r#"if x=$(false); then false; fi"#],
        &[
            r#"is "$(cat file)" other"#,
            r#"is $(echo a a b) a"#,
            r#"is "$(cat missing)" """#,
            r#"is "$(cat missing 2>/dev/null | wc -l)" 0"#,
            r#"is "$(false; echo word)" word"#,
            r#"is "$(false)$(true)" """#,
            r#"is "$(no-such-program)" """#,
            r#"echo "$(echo "$(false)")""#,
            r#"for name in $(ls missing); do :; done"#,
            r#"export NAME=$(false)"#,
            r#"inner() { local name=$(false); }; inner"#,
            r#"cmp <(cat missing) /dev/null"#,
            r#"exits 0 echo "$(false)""#,
        ],
    );
}

#[test]
fn fails_takes_only_an_ordinary_failure() {
    assert_outcomes(
        &["fails false", "fails sh -c 'echo why >&2; exit 23'; has why err", "fails sh -c 'exit 255'"],
        &[
            "fails true",
            "fails sh -c 'exit 101'",
            "fails ./file",
            "fails no-such-program",
            "fails sh -c 'kill -KILL $$'",
            "fails sh -c 'kill -TERM $$'",
            "fails timeout 0.01 sleep 10",
            "fails sh -c 'echo thread panicked at src/lib.rs >&2; exit 1'",
            "echo | fails true",
        ],
    );
}

#[test]
fn exits_takes_only_its_status_and_no_panic() {
    assert_outcomes(
        &["exits 0 cat file; has word out", "exits 1 false"],
        &["exits 0 false", "exits 2 false", "exits 0 sh -c 'echo thread panicked at src/lib.rs >&2'"],
    );
}

#[test]
fn a_session_ends_at_its_time_limit() {
    let mut world = World::new();
    world.time_limit = Duration::from_millis(100);
    assert!(world.try_sh("sleep 60").unwrap_err().contains("ran out of time"));
}

#[test]
fn every_home_is_in_the_scratch_folder() {
    let script = "for name in HOME DSH_HOME CODEX_HOME XDG_STATE_HOME XDG_CACHE_HOME TMPDIR; do is ${!name:0:${#PWD}} $PWD; done";
    World::new().sh(script);
}
