//! Mounting, reading, and the repair that sessionfs exists for.

mod common;

use common::logs::{frame, split_frames};
use common::{Log, RELEASES, World, needs};

#[test]
fn the_incident_is_mended_by_sed_by_jq_and_under_frames_in_every_release() {
    needs!("fuse", "harness", "jq");
    for (release, _) in RELEASES {
        let mut world = World::new();
        world.time_limit *= 3;
        world.sh(&format!(r#"
            harness record --harness {release} --incident --rate 0 --cwd $PWD/work recorded
            exits 1 harness oracle --harness {release} recorded
            for way in sed jq frames; do
                cp -r recorded $way
                sessionfs mount $way $MNT
                case $way in
                    sed) sed -i "$MEND" $MNT/sessions/*/*/session*.jsonl ;;
                    frames) grep -rlZ '^{{"type":"web/brave' $MNT/frames | xargs -0 sed -i "$MEND" ;;
                    jq) for log in $MNT/sessions/*/*/session*.jsonl; do
                            jq -c 'if .type == "web/brave-search-request" then .ignorable = true else . end' $log >$log.tmp
                            mv $log.tmp $log
                        done ;;
                esac
                sessionfs unmount $MNT
            done
            is "$(tree sed)" "$(tree frames)"
            harness oracle --harness {release} --resume sed jq frames >verdicts
            is "$(grep -c '"ok": true' verdicts)" 6
        "#));
    }
}

#[test]
fn recorded_logs_read_as_zstd_decodes_them_and_as_their_frames_joined() {
    needs!("fuse", "harness", "zstd");
    World::new().sh(r#"
        harness record --rate 0 --cwd $PWD/work --only chat --only tools $ROOT
        sessionfs mount $MNT
        for id in chat tools; do
            use $id
            zstd -dc $STORED >text
            cmp text $LOG
            cat $FRAMES/* | cmp - text
            is "$(stat -c '%s %u %g %a %y' $LOG)" "$(stat -c %s text) $(stat -c '%u %g %a %y' $STORED)"
        done
    "#);
}

#[test]
fn untouched_frames_keep_their_bytes_and_the_same_edit_gives_the_same_file() {
    needs!("fuse");
    let log = Log::poisoned("chat", 4);
    let [first, second] = [(); 2].map(|()| {
        let world = World::with(&log);
        world.sh(r#"sessionfs mount $MNT; sed -i "$MEND" $LOG"#);
        std::fs::read(world.root().join(log.path())).unwrap()
    });
    assert_eq!(first, second);
    let same = split_frames(&first).into_iter().zip(log.stored_frames()).map(|(new, old)| new == old);
    assert_eq!(
        same.collect::<Vec<_>>(),
        log.frames.iter().map(|text| !text.contains("brave")).collect::<Vec<_>>()
    );
}

#[test]
fn a_sed_that_matches_nothing_leaves_the_file_alone_even_while_it_is_locked() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        exec 9>$(dirname $STORED)/session.lock; flock 9
        before=$(stat -c '%i %y %z' $STORED)
        sed -i s/nothing/something/ $LOG $FRAMES/*
        is "$(stat -c '%i %y %z' $STORED)" "$before"
        is "$(ls -A $(dirname $STORED) | wc -l)" 2
        is "$(cat $MNT/errors)" ""
    "#);
}

#[test]
fn each_kind_of_bad_save_is_refused_with_its_place_and_rule() {
    needs!("fuse");
    World::with(&Log::poisoned("chat", 4)).sh(r#"
        sessionfs mount $MNT
        tree >before; cp $LOG text
        refused() {
            fails sed -i "$1" $LOG; has 'Bad message' err
            tail -n 1 $MNT/errors >last; has "^$LOG:$2:[0-9]+: $3: ." last
            tree | cmp - before; cmp text $LOG
        }
        refused '4s/}$//' 4 json
        refused 5d 5 '[a-z-]+'
        refused 8d 8 seq
        refused 1d 1 header
        refused d 1 events-dropped
        refused '2s/turn.start/my-plugin\/note/' 2 unknown-type
        refused '$s/"seq":19/"seq":19,"extra":1/' 21 envelope
        refused '4s/"append"/"append","sourceEventSeqs":[7]/' 4 reference
        refused '4s/question/\xff/' 4 utf8
        exits 0 sessionfs unmount $MNT; has '0 saves stored, 9 refused' out
    "#);
}

#[test]
fn a_broken_log_is_mended_a_step_at_a_time() {
    needs!("fuse");
    World::with(&Log::poisoned("chat", 4)).sh(r#"
        serve
        sed -i '8s/{/{"ignorable":true,/' $LOG; has '1 row changed in 1 frame, 1 error left' terminal
        sed -i 's/answer 3/reply 3/' $LOG
        sed -i "$MEND" $LOG; has '0 errors left' terminal
        fails sed -i 's/"ignorable":true,//' $LOG
    "#);
}

#[test]
fn reads_at_any_offset_are_exact_in_small_frames_one_huge_frame_and_plain_text() {
    needs!("fuse", "python3");
    let log =
        (0..1500).fold(Log::new("chat", 4), |log, n| log.turn("q", &format!("{:x} ", n * 7919).repeat(900)));
    let world = World::with(&log);
    let (header, events) = log.frames.split_first().unwrap();
    let upgraded = [frame(header.as_bytes()), frame(events.concat().as_bytes())].concat();
    world.write(world.root().join("--tmp--/upgraded/session.v4.jsonl.zstd"), upgraded);
    world.write(world.root().join("--tmp--/plain/session.v4.jsonl"), log.text());
    world.write("text", log.text());
    world.sh(r#"
        for flags in "" "--cache-size 1M --threads 1" --read-only; do
            sessionfs mount $flags $MNT
            python3 - $MNT/sessions/*/*/*.jsonl <<'END'
import os, random, sys
text, dice = open("text", "rb").read(), random.Random(1)
for path in sys.argv[1:]:
    log = os.open(path, os.O_RDONLY)
    assert os.fstat(log).st_size == len(text)
    for _ in range(100):
        offset, size = dice.randrange(len(text) + 10), dice.choice([1, 4097, 3_000_000])
        assert os.pread(log, size, offset) == text[offset : offset + size], (path, offset, size)
END
            sessionfs unmount $MNT
        done
    "#);
}

#[test]
fn frames_are_found_by_their_headers_not_by_the_magic_number() {
    needs!("fuse");
    let inner = frame(b"{\"inner\":1}\n");
    let text = [&b"{\"a\":\""[..], &inner, b"\"}\n"].concat();
    let raw_block = ((text.len() as u32) << 3 | 1).to_le_bytes();
    let world = World::new();
    world.write(
        "logs/a.jsonl.zst",
        [&b"\x28\xB5\x2F\xFD\x00\x58"[..], &raw_block[..3], &text, &frame(b"2\n")].concat(),
    );
    world.write("text", [&text[..], b"2\n"].concat());
    world.sh(r#"
        sessionfs mount logs $MNT
        cmp text $MNT/sessions/a.jsonl
        is "$(ls $MNT/frames/a.jsonl | xargs)" "000000.jsonl 000001.jsonl"
    "#);
}

#[test]
fn mounting_and_listing_open_no_log_and_a_known_index_spares_ls_l_too() {
    needs!("fuse", "strace");
    World::with(&Log::chat()).sh(r#"
        sleep 0.1
        UNDER=(strace -f -o calls -e trace=openat,open)
        serve; sessionfs unmount $MNT; wait $SERVER; lacks 'tmp--' calls
        serve; ls -R $MNT/sessions >names; sessionfs unmount $MNT; wait $SERVER; lacks 'open.*jsonl.zstd' calls
        serve; ls -l $LOG >first; sessionfs unmount $MNT; wait $SERVER; has 'jsonl.zstd' calls
        serve; ls -l $LOG | cmp - first; sessionfs unmount $MNT; wait $SERVER; lacks 'jsonl.zstd' calls
        is "$(stat -c %a cache/sessionfs)" 700
    "#);
}

#[test]
fn a_name_that_was_just_listed_leads_to_the_new_version_once_a_save_returns() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        python3 - <<'END'
import os, time
path = os.environ["LOG"]
for _ in range(10):
    time.sleep(0.03)
    new = open(path, "rb").read().replace(b"answer", b"answer!")
    os.listdir(os.path.dirname(path))
    with open(path, "rb") as old_reader:
        with open(path, "wb") as writer:
            writer.write(new)
        assert os.stat(path).st_size == len(new) and open(path, "rb").read() == new
END
    "#);
}

#[test]
fn rows_stay_in_their_frame_and_an_emptied_frame_stays() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount --rules json $MNT
        cat $FRAMES/000004.jsonl >fourth
        sed -i d $FRAMES/000003.jsonl
        sed -i '1i{"first":1}' $FRAMES/000005.jsonl
        printf '{"last":1}' >>$FRAMES/000005.jsonl
        is "$(wc -l $FRAMES/* | awk '{print $1}' | xargs)" "1 3 3 0 3 5 3 18"
        cmp fourth $FRAMES/000004.jsonl
        cat $FRAMES/* | cmp - $LOG
        fails cp fourth $FRAMES/000007.jsonl; has 'frames cannot be added' $MNT/errors
    "#);
}

#[test]
fn changes_in_the_store_show_within_a_second() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.write("longer", Log::new("chat", 4).turns(4).stored());
    world.sh(r#"
        sessionfs mount $MNT
        ls -lR $MNT >/dev/null; cat $LOG >/dev/null
        cp longer $STORED; mkdir $ROOT/--tmp--/new
        sleep 1
        has 'answer 4' $LOG; test -d $MNT/sessions/--tmp--/new; test -f $FRAMES/000008.jsonl
        rm -r $ROOT/--tmp--/chat
        sleep 1
        is "$(ls $MNT/sessions/--tmp--)" new; test ! -e $(dirname $LOG)
    "#);
}

#[test]
fn slow_saves_of_many_logs_do_not_stall_another() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    (0..8).for_each(|n| _ = world.add(&Log::new(&format!("slow-{n}"), 4).turns(1)));
    world.sh(r#"
        sessionfs mount --pre-save 'touch waiting-$$; until [ -e go ]; do sleep 0.05; done' $MNT
        for log in $MNT/sessions/*/slow-*/*.jsonl; do sed -i s/answer/reply/ $log & done
        all_wait() { [ $(ls waiting-* | wc -l) = 8 ]; }; eventually all_wait
        has 'answer 3' $LOG
        touch go; wait
        is "$(grep -rl reply $MNT/sessions | wc -l)" 8
    "#);
}

#[test]
fn mount_and_unmount_explain_what_stands_in_their_way() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        exits 2 sessionfs mount nothing $MNT; has 'nothing: No such file' err
        exits 2 sessionfs mount $ROOT $ROOT/mnt; has 'mountpoint is inside the root' err
        exits 2 sessionfs mount $ROOT $HOME; has 'is inside the mountpoint' err
        exits 2 sessionfs mount --state-dir $ROOT/state $MNT; has 'state folder is inside the root' err
        exits 2 sessionfs mount -o nonsense $MNT; has 'unknown mount option nonsense' err
        exits 2 sessionfs unmount $HOME; has 'not mounted' err
        test ! -e $MNT; test ! -e $ROOT/mnt
        is "$(sessionfs mount $MNT 2>&1)" ""
        exits 2 sessionfs mount $MNT; has 'already mounted' err
        exec 3<$LOG
        exits 2 sessionfs unmount $MNT; has 'in use.*--lazy' err
        sessionfs unmount --lazy $MNT
        is "$(wc -l <&3)" 19
    "#);
}

#[test]
fn one_frame_is_not_taken_for_its_log() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; sessionfs cat $FRAMES | cmp - $LOG
        for command in cat edit quarantine; do exits 2 sessionfs $command $FRAMES/000001.jsonl; has 'one frame' err; done
    "#);
}

#[test]
fn commands_take_paths_as_seen_in_a_mount_and_use_its_state_folder() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount --state-dir elsewhere $MNT
        sessionfs cat $LOG | cmp - $LOG
        sessionfs edit $FRAMES -- sed s/answer/reply/
        sessionfs cat $MNT/history/$P/0001.jsonl >old; has answer old
        (cd $MNT/sessions; sessionfs undo ./--tmp--)
        cmp old $LOG; test ! -e $STATE
    "#);
}
