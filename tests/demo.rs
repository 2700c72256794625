//! `scripts/demo`, on the binary under test, and the store that it makes.

mod common;

use common::{World, needs};

/// Runs the demo under a command, and checks that it tells the whole story and leaves nothing behind.
const DEMO: &str = r#"
    demo() {
        mkdir -m 1777 scratch; cp -r "$REPOSITORY/scripts" "$(command -v sessionfs)" .; chmod -R a+rX .
        TMPDIR=$PWD/scratch SESSIONFS=./sessionfs exits 0 "$@" scripts/demo
        has 'unknown-type: ' out; has ':6:[0-9]+: seq: ' out; has 'assistant +Here is' out; has '# Done' out
        is "$(ls -A scratch)" ""; lacks "$PWD" /proc/self/mountinfo
    }
"#;

#[test]
fn the_demo_mends_a_store_on_a_mount() {
    needs!("fuse", "zstd");
    World::new().sh(&format!("{DEMO} demo env; has '^. sed -i ' out"));
}

#[test]
fn the_demo_runs_as_an_unprivileged_user() {
    needs!("fuse", "zstd", "root", "setpriv", "unshare");
    // In a mount namespace of its own, /dev/fuse gets the mode that distributions give it.
    let as_nobody = r#"unshare --mount sh -ec '
        mkdir dev; mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
        exec setpriv --reuid 65534 --regid 65534 --clear-groups "$0"'"#;
    World::new().sh(&format!("{DEMO} demo {as_nobody}; has '^. sed -i ' out"));
}

#[test]
fn without_fuse_the_demo_says_so_and_edits() {
    needs!("fuse", "zstd", "root", "unshare");
    let without_fuse = r#"unshare --mount sh -c 'mount --bind /dev/null /dev/fuse && exec "$0"'"#;
    World::new()
        .sh(&format!("{DEMO} demo {without_fuse}; has 'FUSE is not available' out; lacks 'sed -i' out"));
}

#[test]
fn the_real_harness_refuses_the_demos_store_and_resumes_it_once_mended() {
    needs!("harness", "zstd");
    World::new().sh(r#"
        source "$REPOSITORY/scripts/lib/incident.sh"
        make_incident broken; cp -r broken mended
        for session in mended/*/*; do sessionfs edit "$session" -- sed "$MEND"; done
        exits 1 harness oracle --resume broken mended
        is "$(grep -c '"broken".*"ok": false' out) $(grep -c '"mended".*"ok": true' out)" "2 2"
    "#);
}
