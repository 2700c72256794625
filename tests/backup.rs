//! Backups of `sessions/`, and restores by copying them back.

mod common;

use common::{Log, World, needs};

/// A store with sound, poisoned and upgraded sessions, a lock file, and a log of several restic blobs.
fn used_store() -> World {
    let world = World::with(&Log::chat());
    world.add(&Log::new("chat", 0).turns(2));
    world.add(&Log::poisoned("poisoned", 3));
    let noise = |turn: u128| {
        (0..600u128).map(|n| format!("{:x}", (n + 600 * turn + 9).wrapping_pow(41))).collect::<String>()
    };
    world.add(&(0..400).fold(Log::new("large", 4), |log, turn| log.turn("q", &noise(turn))));
    world.write(world.root().join("--tmp--/chat/session.lock"), "");
    world.sh("find $ROOT -type f -exec touch -d '2024-05-06 07:08:09' {} +; mkdir empty; sessionfs mount $MNT; sessionfs mount empty restored");
    world
}

const IS_RESTORED: &str = r#"
    is "$(cat err restored/errors)" ""
    diff -r $MNT/sessions restored/sessions
    files() { (cd $1; find . -type f -printf '%p %m %U %T@\n' | sort); }
    is "$(files empty)" "$(files $ROOT)"
    verdicts() { (harness oracle $1 || true) | jq -c '[.id, .ok, .events, .listed, .list_error]'; }
    is "$(verdicts empty)" "$(verdicts $ROOT)"
"#;

#[test]
fn rsync_round_trips_and_finds_nothing_changed_after_a_remount() {
    needs!("fuse", "rsync", "harness", "jq");
    used_store().sh(&format!(
        r#"
        rsync -aHAX $MNT/sessions/ backup 2>err; rsync -a backup/ restored/sessions 2>>err
        {IS_RESTORED}
        ls -liR --full-time $MNT/sessions >first; sessionfs unmount $MNT; rm -r cache; sessionfs mount $MNT
        ls -liR --full-time $MNT/sessions | cmp - first
        is "$(rsync -ai $MNT/sessions/ backup)" ""
    "#
    ));
}

#[test]
fn tar_round_trips() {
    needs!("fuse", "harness", "jq");
    used_store().sh(&format!("tar -C $MNT --xattrs -cf backup.tar sessions 2>err; tar -C restored -xf backup.tar 2>>err\n{IS_RESTORED}"));
}

#[test]
fn cp_round_trips() {
    needs!("fuse", "harness", "jq");
    used_store().sh(&format!(
        "cp -a $MNT/sessions backup 2>err; cp -a backup/. restored/sessions 2>>err\n{IS_RESTORED}"
    ));
}

#[test]
fn restic_round_trips_and_finds_nothing_changed_after_a_remount() {
    needs!("fuse", "restic", "harness", "jq");
    used_store().sh(&format!(
        r#"
        export RESTIC_REPOSITORY=$PWD/repository RESTIC_PASSWORD=test
        restic -q init
        (cd $MNT/sessions; restic -q backup .) 2>err
        restic -q restore latest --target restored/sessions 2>>err
        {IS_RESTORED}
        sessionfs unmount $MNT; sessionfs mount $MNT
        (cd $MNT/sessions; restic backup .) >out; has 'Files: +0 new, +0 changed, +5 unmodified' out
    "#
    ));
}

#[test]
fn restoring_over_a_store_in_use_keeps_its_newer_rows_and_says_so() {
    needs!("fuse", "rsync");
    let world = World::with(&Log::chat());
    world.add(&Log::new("lost", 4).turns(1));
    world.write("longer", Log::new("chat", 4).turns(4).stored());
    world.sh(r#"
        sessionfs mount $MNT; rsync -a $MNT/sessions/ backup
        cp longer $STORED; rm -r $ROOT/--tmp--/lost; sleep 0.6
        exits 23 rsync -a backup/ $MNT/sessions; has 'chat/session.v4.jsonl.*Bad message' err
        has "^$LOG:19:1: events-dropped" $MNT/errors; cmp longer $STORED
        cmp backup/*/lost/*.jsonl $MNT/sessions/*/lost/*.jsonl
    "#);
}

#[test]
fn a_new_log_is_framed_by_turn_and_compressed_like_its_root() {
    needs!("fuse");
    let world = World::new();
    world.write("backup/--tmp--/chat/session.v4.jsonl", Log::chat().text());
    world.write("backup/--tmp--/other/session.v4.jsonl", Log::new("other", 4).text());
    world.sh(r#"
        sessionfs mount $MNT; fails cp -r backup/--tmp-- $MNT/sessions/no-project; has 'own project folder' $MNT/errors
        cp -r backup/. $MNT/sessions; use chat
        is "$(wc -l $FRAMES/* | awk '{print $1}' | xargs)" "1 6 6 6 19"
        sessionfs undo; is "$(find $ROOT -name '*.zstd')" ""

        mkdir plain; sessionfs mount --compression none plain first
        cp -r backup/. first/sessions; rm -r plain/--tmp--/other
        sessionfs mount plain second; cp -r backup/. second/sessions
        is "$(tree plain)" "$(tree backup)"
    "#);
}

#[test]
fn a_new_log_is_refused_only_without_a_header_or_if_it_would_stop_the_listing() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        serve; mkdir -p $MNT/sessions/--tmp--/new $MNT/sessions/--usr--/chat; new=$MNT/sessions/--tmp--/new/session.v4.jsonl
        refused() { sed "$1" $LOG >text; fails cp text $2; tail -n 1 $MNT/errors >last; has ":1:[0-9]+: $3: " last; test ! -e $2; }
        refused 1d $new header
        refused '' $new header-path
        refused '1s/tmp/usr/' $MNT/sessions/--usr--/chat/session.v4.jsonl duplicate-id
        is "$(find $ROOT -type f)" $STORED
        sed '1s/chat/new/; 3d; 5s/{//; 7i#sessionfs damaged: zeros' $LOG >text; cp text $new
        grep -v '^#' text | cmp - $new; has 'warning: left out 1 damage marker' terminal
    "#);
}
