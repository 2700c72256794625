//! Damaged and foreign containers, as a user meets them.

mod common;

use common::logs::frame;
use common::{Log, World, needs};

/// The chat log, with `spoil` applied to frame 4, which holds "answer 2".
fn spoiled(spoil: impl Fn(&mut Vec<u8>)) -> World {
    let (log, world) = (Log::chat(), World::new());
    let mut frames = log.stored_frames();
    spoil(&mut frames[4]);
    world.write(world.root().join(log.path()), frames.concat());
    world.write("damaged-bytes", &frames[4]);
    world.write("text", log.text());
    world
}

fn holds(world: &World, part: &str) -> bool {
    memchr::memmem::find(&world.read(world.root().join(Log::chat().path())), &world.read(part)).is_some()
}

#[test]
fn a_frame_whose_text_survives_is_salvaged_whole_and_accepted_by_deleting_its_marker() {
    needs!("fuse", "zstd");
    type Spoil = fn(&mut Vec<u8>);
    let faults: [(&str, Spoil); 5] = [
        ("checksum does not match", |frame| *frame.last_mut().unwrap() ^= 1),
        ("frame is broken", |frame| frame[0] ^= 1),
        ("frame is broken", |frame| frame[4] |= 0x10),
        ("frame is broken", |frame| frame[6] |= 0b110),
        // A block length that points past the end makes the rest of the file look like a torn tail.
        ("frame is broken", |frame| frame[8] |= 1),
    ];
    for (cause, spoil) in faults {
        let world = spoiled(spoil);
        world.sh(&format!(r#"
            sessionfs mount $MNT; ls -lR $MNT >/dev/null
            sed -n 11p $LOG >marker; has '^#sessionfs damaged: .*{cause}.*hash [0-9a-f]{{16}}; 3 salvaged rows' marker
            sed 11d $LOG | cmp - text; cat $FRAMES/* | cmp - $LOG
            exits 1 sessionfs cat $STORED; cmp out $LOG; has ':11:1: damaged: ' err
            fails sed -i 's/answer 2/reply 2/' $LOG; has ':12:1: damaged: .*deleting' $MNT/errors
            fails sed -i 's/salvaged/rescued/' $LOG
            fails sed -i '3i#sessionfs damaged' $LOG
            sed -i -E 's/answer ([13])/reply \1/' $LOG; sed -n 11p $LOG | cmp - marker
        "#));
        assert!(holds(&world, "damaged-bytes"));
        world.sh(r#"
            sed -i '/^#sessionfs damaged/d; s/reply/answer/' $LOG
            zstd -dc $STORED | cmp - text
        "#);
    }
}

#[test]
fn zeros_and_foreign_bytes_get_a_marker_and_reading_goes_on_at_the_next_frame() {
    needs!("fuse", "zstd");
    let junk: [(&str, &[u8]); 3] = [
        ("zeros", &[0; 5000]),
        ("not a zstd frame", b"\x01\x02\x28\xB5\x2F\xFDjunk"),
        ("gzip", b"\x1F\x8B\x08\0\0\0"),
    ];
    for (cause, bytes) in junk {
        spoiled(|frame| frame.extend(bytes)).sh(&format!(
            r#"
            sessionfs mount $MNT
            sed -n 14p $LOG >marker; has '{cause}.* 0 salvaged' marker
            sed -i d $FRAMES/000005.jsonl
            zstd -dc $STORED | cmp - text
        "#
        ));
    }
}

#[test]
fn accepting_a_loss_is_allowed_although_it_uncovers_a_gap() {
    needs!("fuse");
    spoiled(|frame| frame.fill(0)).sh(r#"
        sessionfs mount $MNT
        sed -i '/^#sessionfs/d' $LOG
        sed 11,13d text | cmp - $LOG
    "#);
}

#[test]
fn damage_does_not_excuse_deleting_the_sound_rows_beside_it() {
    spoiled(|frame| frame.fill(0)).sh(r#"
        for script in 2,10d 10d 12,13d 11,13d; do
            exits 1 sessionfs edit $STORED -- sed $script; has ': seq: .*missing' err
        done
        sessionfs edit $STORED -- sed 11d
    "#);
}

#[test]
fn a_torn_tail_has_no_marker_and_keeps_its_bytes_until_rows_follow_it() {
    needs!("fuse", "zstd");
    for log in [Log::chat(), Log::chat().plain()] {
        let (longer, world) = (log.clone().turns(1).stored(), World::new());
        world.write(world.root().join(log.path()), &longer[..log.stored().len() + 40]);
        world.write("torn", &longer[log.stored().len()..][..40]);
        world.write("text", log.text());
        world.sh(r#"
            sessionfs mount $MNT; cmp text $LOG; cat $FRAMES/* | cmp - text
            sed -i s/answer/reply/ $LOG; tail -c 40 $STORED | cmp - torn
            echo '{"type":"my/note","ignorable":true,"seq":18,"time":1,"data":{}}' >>$LOG
            zstd -dcf $STORED | cmp - $LOG; is "$(wc -l <$LOG)" 20
        "#);
    }
}

#[test]
fn zstd_as_other_tools_write_it_reads_and_edits() {
    needs!("fuse", "zstd", "pzstd");
    let world = World::new();
    let rows: String =
        (0..60_000).map(|n| format!("{{\"n\":{n},\"text\":\"{}\"}}\n", "words ".repeat(n % 40))).collect();
    let skippable = |kind: u8, body: &[u8]| {
        [&[kind, 0x2A, 0x4D, 0x18], &(body.len() as u32).to_le_bytes()[..], body].concat()
    };
    let cut_anywhere: Vec<_> = rows.as_bytes().chunks(100_003).map(frame).collect();
    world.write(
        "logs/seekable.jsonl.zst",
        [cut_anywhere.concat(), skippable(0x5E, b"table\xB1\xEA\x92\x8F")].concat(),
    );
    world.write(
        "logs/sparse.jsonl.zst",
        [skippable(0x51, b"mine"), frame(b""), frame(rows.as_bytes()), frame(b"")].concat(),
    );
    world.write("text", rows);
    world.sh(r#"
        zstd -q --no-check text -o logs/unchecked.jsonl.zst; zstd -q --long=27 <text >logs/long.jsonl.zst
        pzstd -q -1 text -o logs/parallel.jsonl.zstd; : >logs/empty.jsonl.zst
        sessionfs mount logs $MNT
        sed 's/"n":50000,/"n":"x",/' text >wanted
        for name in seekable sparse unchecked long parallel; do
            cmp text $MNT/sessions/$name.jsonl; cat $MNT/frames/$name.jsonl/* | cmp - text
            sed -i 's/"n":50000,/"n":"x",/' $MNT/sessions/$name.jsonl
            zstd -dc logs/$name.jsonl.zst* | cmp - wanted
        done
        has mine logs/sparse.jsonl.zst; lacks table logs/seekable.jsonl.zst
        sed -i '2s/"n":[0-9]*/"n":0/' $MNT/frames/seekable.jsonl/000003.jsonl
        is "$(diff wanted $MNT/sessions/seekable.jsonl | grep -c '^>')" 1
        test ! -s $MNT/sessions/empty.jsonl
        echo '{}' >>$MNT/sessions/empty.jsonl; is "$(zstd -dc logs/empty.jsonl.zst)" '{}'
    "#);
}

#[test]
fn what_is_no_plain_zstd_is_named_for_what_it_is() {
    needs!("zstd");
    let world = World::new();
    world.write("text", Log::new("chat", 4).turns(50).text());
    world.sh(r#"
        cp text plain.jsonl.zstd; exits 1 sessionfs cat plain.jsonl.zstd; has 'uncompressed text' err
        sessionfs edit plain.jsonl.zstd -- sed 1d; zstd -dc plain.jsonl.zstd | cmp - text
        gzip <text >gzip.jsonl.zstd; exits 1 sessionfs cat gzip.jsonl.zstd; has 'gzip data' err
        split -l 3 text sample-; zstd -q --train sample-* --maxdict 2000 -o words 2>/dev/null
        zstd -q -D words text -o dictionary.jsonl.zst
        exits 1 sessionfs cat dictionary.jsonl.zst; has 'limit: .*need a zstd dictionary.*-D' err
        zstd -q --long=28 <text >window.jsonl.zst
        exits 1 sessionfs cat window.jsonl.zst; has 'limit: .*128 MiB.*--long' err
    "#);
}

#[test]
fn a_corrupt_or_stale_cache_gives_right_answers() {
    needs!("fuse");
    let world = World::with(&Log::chat().plain());
    world.write("text", Log::chat().text());
    let [first, second] = ["[1]\n[2]\n", "[1,2,3]\n"].map(|text| frame(text.as_bytes()));
    assert_eq!(first.len(), second.len());
    world.write(world.root().join("a.jsonl.zst"), first);
    world.write("second", second);
    world.sh(r#"
        rewrite() { touch -r $2 time; dd if=$1 of=$2 conv=notrunc status=none; touch -r time $2; }
        sessionfs mount $MNT; sleep 0.1; cat $LOG $MNT/sessions/a.jsonl >/dev/null
        sed s/answer/ANSWER/ text >loud; rewrite loud $STORED; cmp loud $LOG
        sessionfs unmount $MNT; rewrite second $ROOT/a.jsonl.zst
        sessionfs mount $MNT; is "$(cat $MNT/sessions/a.jsonl)" '[1,2,3]'; sessionfs unmount $MNT
        for spoil in 'sed -i s/./x/40' 'truncate -s 30' 'cp text' 'truncate -s 0'; do
            for file in cache/sessionfs/index/*; do LC_ALL=C $spoil $file; done
            sessionfs cat $STORED | cmp - loud
        done
        rm -r cache; touch cache; sessionfs cat $STORED | cmp - loud
    "#);
}
