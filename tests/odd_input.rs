//! Text as people save it, odd names, and the limits.

mod common;

use common::logs::frame;
use common::{Log, World, needs};

#[test]
fn what_editors_add_gives_the_same_stored_log_as_the_clean_text() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; cp $LOG old; sed 's/answer 2/reply/' old >new; cp $STORED original
        cp new $LOG; cp $STORED wanted; sessionfs undo
        for habit in 'sed 1s/^/\xEF\xBB\xBF/' 'sed s/$/\r/' 'sed G' 'sed 1i\\t' 'sed s/$/\x20\t/' 'sed s/^/\x20/' 'head -c -1'; do
            $habit old >$LOG; cmp original $STORED
            $habit new >$LOG; cmp wanted $STORED; sessionfs undo
            sessionfs edit $STORED -- $habit new; cmp wanted $STORED; sessionfs undo
        done
        sed 's/answer 2/reply/; s/$/\r/' $FRAMES/000004.jsonl | head -c -2 >frame; cp frame $FRAMES/000004.jsonl; cmp wanted $STORED
    "#);
}

#[test]
fn what_cannot_be_tidied_is_refused_by_its_name_at_the_line_that_was_written() {
    needs!("jq");
    World::with(&Log::chat()).sh(r#"
        refused() { exits 1 sessionfs edit $STORED -- "${@:2}"; has "$1" err; }
        refused 'UTF-16.*iconv' iconv -t UTF-16
        refused 'UTF-16' iconv -t UTF-16BE
        refused 'jq -c' jq .
        refused "array.*jq -c '.\[\]'" jq -cs .
        refused "array.*jq -c '.\[\]'" jq -s .
        refused ':9:[0-9]+: json' sed '5s/{//; G'
    "#);
}

#[test]
fn untidy_rows_that_are_stored_already_stay_as_they_are() {
    let mut log = Log::chat();
    log.frames[1] = log.frames[1].replace('\n', " \r\n");
    let world = World::with(&log);
    assert_eq!(
        world.sh("sessionfs edit $STORED -- sed s/answer/reply/ >&2; sessionfs cat $STORED"),
        log.text().replace("answer", "reply")
    );
}

#[test]
fn odd_names_and_rows_stay_text_in_errors_on_the_terminal_and_in_hooks() {
    needs!("fuse", "jq");
    World::with(&Log::chat()).sh(r#"
        name=$'it\'s \e[2J "$(touch pwned)"\n\xff'; mkdir -- "$name"; cp $STORED "$name/$name.jsonl.zst"
        MNT=$PWD/'m nt,\'; serve --post-save 'printf %s "$SESSIONFS_LOG" >hooked' "$name"; log=$MNT/sessions/$name.jsonl
        sed -i s/answer/reply/ "$log"; is "$(cat hooked)" "$PWD/$name/$name.jsonl.zst"
        fails sed -i '2s/turn.start/\\u001b[2J\\n\xc2\x9b/' "$log"; fails sed -i '2s/{/\x1b]0;/' "$log"
        rm "$log"; eventually has not-deleted "$MNT/errors"
        cp "$MNT/errors" errors; is "$(wc -l <errors)" 3
        sessionfs history "$name" >history; sessionfs history --json "$log" | tee json | jq -e .kept >/dev/null
        sessionfs undo "$log" >undone; sessionfs unmount "$MNT" >unmounted
        eval "$(grep -ao 'sessionfs quarantine [^`]*' errors)" >quarantined; is "$(ls -- "$name")" ""
        for file in errors terminal history json undone unmounted quarantined; do
            iconv -f UTF-8 $file >/dev/null; LC_ALL=C lacks $'[\x01-\x09\x0b-\x1f\x7f]|\xc2\x9b' $file
        done
        test ! -e pwned
    "#);
}

/// `count` blocks of 128 KiB of one byte, in four bytes each.
fn runs(byte: u8, count: usize) -> Vec<u8> {
    let block = |last: u8| [0b010 | last, 0x00, 0x10, byte];
    [&b"\x28\xB5\x2F\xFD\x00\x58"[..], &block(0).repeat(count - 1), &block(1)].concat()
}

#[test]
fn a_row_or_a_nesting_past_its_limit_is_refused_and_the_other_logs_stay_readable() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.write(world.root().join("bomb.jsonl.zst"), runs(b'x', 1 << 20));
    world.write(world.root().join("deep.jsonl.zst"), frame(b"[]\n"));
    for (name, depth) in [("at-limit", 10_000), ("past-limit", 10_001)] {
        world.write(name, format!("{}{}\n", "[".repeat(depth), "]".repeat(depth)));
    }
    world.sh(r#"
        (ulimit -v $((1024 * 1024)); sessionfs mount $MNT)
        ls -lR $MNT >/dev/null
        fails cat $MNT/sessions/bomb.jsonl; has 'File too large' err; has 'bomb.jsonl:1:1: limit: .*512 MiB' $MNT/errors
        exits 1 sessionfs cat $ROOT/bomb.jsonl.zst; has '512 MiB' err
        fails cp past-limit $MNT/sessions/deep.jsonl; has 'deep.jsonl:1:[0-9]+: limit: .*10,?000' $MNT/errors
        cp at-limit $MNT/sessions/deep.jsonl
        sed -i s/answer/reply/ $LOG
    "#);
}

#[test]
fn a_lack_of_memory_is_not_taken_for_damage() {
    let world = World::new();
    let mut wide_window = runs(b'\n', 100);
    wide_window[5] = 17 << 3;
    world.write("log.jsonl.zst", wide_window);
    world.sh(r#"
        (ulimit -v $((100 * 1024)); exits 2 sessionfs cat --threads 1 log.jsonl.zst); has 'allocate memory' err
        is "$(sessionfs cat log.jsonl.zst | wc -l)" $((100 * 128 * 1024))
    "#);
}
