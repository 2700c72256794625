//! The tool matrix: every usual way of saving, with a good and a bad edit, on a real mount.

mod common;

use common::{Log, World, needs};

/// Whether a tool's exit status tells of a refusal.
#[derive(PartialEq)]
enum Refusal {
    Heard,
    Unheard,
}
use Refusal::{Heard, Unheard};

/// `command` saves `$F` with the sed script `$EDIT` applied. The same text is in the file `$NEW`, which
/// is named like `$F`; `$FROM` and `$TO` are the script's two halves.
fn saves(view: &str, command: &str, refusal: Refusal) {
    let heard = if refusal == Heard { "fails" } else { "exits 0" };
    let world = World::with(&Log::chat());
    world.write("save", format!("set -o pipefail\n{command}"));
    world.sh(&format!(
        r#"
        sessionfs mount $MNT
        export F={view} ELSEWHERE=$PWD/elsewhere
        export NEW=$ELSEWHERE/$(basename $F); mkdir $ELSEWHERE
        prepare() {{ export FROM=$1 TO=$2 EDIT="s/$1/$2/"; sed "$EDIT" $F >$NEW; }}
        owner_and_mode=$(stat -c '%u %g %a' $STORED)

        prepare 'answer 2' 'oops " 2'
        tree | grep zstd >before; cp $F text
        {heard} bash save
        tree | grep zstd | cmp - before
        cmp text $F
        has "^$F:[0-9]+:[0-9]+: json: " $MNT/errors
        cmp $NEW $MNT/rejected/$P/0001.jsonl

        prepare 'answer 2' 'the second answer'
        sed "$EDIT" $LOG >wanted
        bash save
        zstd -dc $STORED | cmp - wanted
        cmp $NEW $F
        is "$(stat -c '%u %g %a' $STORED)" "$owner_and_mode"
        is "$(ls $MNT/history/$P)" 0001.jsonl
        sleep 1.1; lacks not-deleted $MNT/errors
    "#
    ));
}

macro_rules! matrix {
    ($view:literal: $($name:ident $([$($need:literal),*])? $refusal:ident $command:literal;)*) => {$(
        #[test]
        fn $name() {
            needs!("fuse", "zstd" $($(, $need)*)?);
            saves($view, $command, $refusal);
        }
    )*};
}

matrix! { "$LOG":
    sed_in_place Heard r#"sed -i "$EDIT" $F"#;
    sed_with_backup Heard r#"sed -i.bak "$EDIT" $F && grep -q 'answer 2' $F.bak"#;
    perl_in_place ["perl"] Heard r#"perl -pi -e "$EDIT" $F"#;
    perl_with_backup ["perl"] Heard r#"perl -pi.bak -e "$EDIT" $F"#;
    awk_then_mv Heard r#"awk '{ sub(ENVIRON["FROM"], ENVIRON["TO"]) } 1' $F >$F.tmp && mv $F.tmp $F"#;
    awk_then_mv_across_filesystems Heard r#"awk '{ sub(ENVIRON["FROM"], ENVIRON["TO"]) } 1' $F >tmp && mv tmp $F"#;
    jq_then_mv ["jq"] Heard r#"jq -rR 'sub(env.FROM; env.TO)' $F >$F.tmp && mv $F.tmp $F"#;
    jq_then_mv_across_filesystems ["jq"] Heard r#"jq -rR 'sub(env.FROM; env.TO)' $F >tmp && mv tmp $F"#;
    sed_onto_its_own_input Heard r#"sed "$EDIT" $F >$F"#;
    sponge ["sponge"] Heard r#"sed "$EDIT" $F | sponge $F"#;
    sponge_with_its_temporary_file_in_the_mount ["sponge"] Heard r#"sed "$EDIT" $F | TMPDIR=$(dirname $F) sponge $F"#;
    tee Heard "tee $F <$NEW >/dev/null";
    redirect Heard "cat $NEW >$F";
    redirect_of_a_builtin Unheard r#"printf '%s\n' "$(cat $NEW)" >$F"#;
    redirect_of_a_group Heard "{ head -n 5 $NEW; tail -n +6 $NEW; } >$F";
    cp Heard "cp $NEW $F";
    cp_archive Heard "cp -a $NEW $F";
    install Heard "install -m 600 $NEW $F";
    dd Heard "dd if=$NEW of=$F bs=100 status=none";
    dd_without_truncating Heard "dd if=$NEW of=$F conv=notrunc,fsync status=none";
    ed ["ed"] Heard r#"printf '%s\n' ",$EDIT" w q | ed -s $F"#;
    vim_backupcopy_yes ["vim"] Heard r#"vim -Nes -u NONE -c 'set backupskip= backupcopy=yes' -c "%$EDIT" -c wq $F"#;
    vim_backupcopy_no ["vim"] Heard r#"vim -Nes -u NONE -c 'set backupskip= backupcopy=no' -c "%$EDIT" -c wq $F"#;
    vim_backupcopy_auto ["vim"] Heard r#"vim -Nes -u NONE -c 'set backupskip= backupcopy=auto' -c "%$EDIT" -c wq $F"#;
    python_with_open ["python3"] Heard r#"python3 -c '
import os
with open(os.environ["F"]) as log: text = log.read()
with open(os.environ["F"], "w") as log: log.write(text.replace(os.environ["FROM"], os.environ["TO"]))'"#;
    python_read_and_write_on_one_handle ["python3"] Heard r#"python3 -c '
import os
with open(os.environ["F"], "r+") as log:
    text = log.read(); log.seek(0); log.write(text.replace(os.environ["FROM"], os.environ["TO"])); log.truncate()'"#;
    python_replace ["python3"] Heard r#"python3 -c '
import os, shutil
log = os.environ["F"]; shutil.copyfile(os.environ["NEW"], log + ".new"); os.replace(log + ".new", log)'"#;
    node_sync ["node"] Heard r#"node -e 'const { F, FROM, TO } = process.env
fs.writeFileSync(F, fs.readFileSync(F, "utf8").replace(FROM, TO))'"#;
    node_promises ["node"] Heard r#"node -e 'const { F, FROM, TO } = process.env
fs.promises.readFile(F, "utf8").then((text) => fs.promises.writeFile(F, text.replace(FROM, TO)))'"#;
    rsync ["rsync"] Heard "rsync -I $NEW $F";
    rsync_in_place ["rsync"] Heard "rsync -I --inplace $NEW $F";
    rsync_in_place_by_deltas ["rsync"] Heard "rsync -I --inplace --no-whole-file $NEW $F";
    tar_extract Heard "tar -C $ELSEWHERE -c $(basename $F) | tar -C $(dirname $F) -x";
}

matrix! { "$FRAMES/000004.jsonl":
    frames_sed_in_place Heard r#"sed -i "$EDIT" $F"#;
    frames_sed_with_backup Heard r#"sed -i.bak "$EDIT" $F"#;
    frames_jq_then_mv ["jq"] Heard r#"jq -rR 'sub(env.FROM; env.TO)' $F >$F.tmp && mv $F.tmp $F"#;
    frames_jq_then_mv_across_filesystems ["jq"] Heard r#"jq -rR 'sub(env.FROM; env.TO)' $F >tmp && mv tmp $F"#;
    frames_vim_backupcopy_yes ["vim"] Heard r#"vim -Nes -u NONE -c 'set backupskip= backupcopy=yes' -c "%$EDIT" -c wq $F"#;
    frames_vim_backupcopy_no ["vim"] Heard r#"vim -Nes -u NONE -c 'set backupskip= backupcopy=no' -c "%$EDIT" -c wq $F"#;
    frames_vim_backupcopy_auto ["vim"] Heard r#"vim -Nes -u NONE -c 'set backupskip= backupcopy=auto' -c "%$EDIT" -c wq $F"#;
}

#[test]
fn nano_shows_a_refusal_and_saves_a_good_edit() {
    needs!("fuse", "nano", "tmux");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; tree >before
        terminal() { tmux -S $PWD/socket "$@"; }
        trap 'terminal kill-server' EXIT
        shows() { terminal capture-pane -p >screen && has "$1" screen; }
        terminal new-session -d -x 200 "nano -I +12,1 $LOG"
        eventually shows 'Read 19 lines'
        terminal send-keys x C-s
        eventually shows 'Bad message'
        tree | cmp - before
        terminal send-keys BSpace Right '"ignorable":true,' C-s
        eventually shows 'Wrote 19 lines'
        sessionfs cat $STORED | sed -n 12p >row; has '^\{"ignorable":true,"type"' row
    "#);
}

#[test]
fn an_append_is_stored_and_the_shell_hears_of_broken_syntax() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        row() { echo '{"type":"my/note","ignorable":true,"seq":'$1',"time":1,"data":{}}'; }
        cp $STORED before
        row 18 >>$LOG
        cmp -n $(stat -c %s before) before $STORED
        exec 3>>$LOG; row 19 >&3; sed -i s/answer/reply/ $LOG; row 20 >&3; exec 3>&-
        is "$(sessionfs cat $STORED | grep -c -e my/note -e reply)" 6

        tree >before
        append() { echo "$1" >>$LOG; }
        fails append '{"type":'; has ':23:[0-9]+: json: ' $MNT/errors
        append "$(row 99)"; has ':23:[0-9]+: seq: ' $MNT/errors
        row 99 | fails tee -a $LOG
        tree | cmp - before
    "#);
}

#[test]
fn truncating_is_judged_and_allow_drop_covers_only_renames() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount --allow-drop $MNT; tree >before
        size=$(head -n 13 $LOG | wc -c)
        fails truncate -s $size $LOG
        fails truncate -s 0 $LOG
        fails truncate -s +5 $LOG
        fails truncate -s 1T $LOG
        fails truncate -s 50M $LOG; eventually test -f $MNT/rejected/$P/0005.jsonl; test $(du -sk $STATE | cut -f1) -lt 1000
        fails python3 -c "import os; os.truncate('$LOG', $size)"
        truncate -s +0 $LOG
        : >$LOG
        head -n 13 $LOG | fails tee $LOG
        tree | cmp - before
        is "$(grep -c events-dropped $MNT/errors)" 5
        sed -i 13q $LOG
        is "$(stat -c %s $LOG)" $size
    "#);
}

#[test]
fn jq_onto_its_own_input_loses_nothing() {
    needs!("fuse", "jq");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; tree >before
        rewrite() { jq "$@" $LOG >$LOG; }
        fails rewrite .; has ':1:[0-9]+: json: .*jq -c' $MNT/errors
        fails rewrite 'syntax error'
        rewrite -c .
        tree | cmp - before
        is "$(jq -c . $MNT/rejected/$P/0001.jsonl)" "$(cat $LOG)"
    "#);
}

#[test]
fn a_writer_killed_half_way_stores_nothing_even_if_its_half_would_pass() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; tree >before
        sed s/answer/reply/ $LOG >new; sed 1s/chat/other/ new >other
        mkdir $MNT/sessions/--tmp--/other
        die() { python3 -c "import os; os.write(os.open('$2', os.O_WRONLY | os.O_CREAT | os.O_TRUNC), open('$1', 'rb').read()); os.kill(os.getpid(), $3)"; }
        fails die new $LOG 9
        fails die new $LOG 15
        fails die other $MNT/sessions/--tmp--/other/session.v4.jsonl 9
        tree | cmp - before
        is "$(grep -c ': killed: ' $MNT/errors)" 3
        cmp new $MNT/rejected/$P/0001.jsonl
    "#);
}

#[test]
fn a_reader_never_sees_a_draft_and_keeps_its_version_across_a_save() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        python3 - <<'END'
import os, subprocess
path = os.environ["LOG"]
old = open(path, "rb").read()
new = old.replace(b"answer", b"a longer answer")
reader, writer = open(path, "rb", buffering=0), open(path, "wb", buffering=0)
start = reader.read(100)
writer.write(new[:500])
assert os.fstat(writer.fileno()).st_size == 500
assert subprocess.check_output(["stat", "-c%s", path]) == b"%d\n" % len(old)
assert subprocess.check_output(["cat", path]) == old
writer.write(new[500:])
writer.close()
assert subprocess.check_output(["cat", path]) == new
assert os.fstat(reader.fileno()).st_size == len(old) and start + reader.read() == old
END
    "#);
}

#[test]
fn a_file_renamed_while_open_goes_on_writing_to_the_log() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        python3 - <<'END'
import os
path = os.environ["LOG"]
with open(path + ".tmp", "wb", buffering=0) as file:
    file.write(open(path, "rb").read().replace(b"answer", b"reply"))
    os.rename(path + ".tmp", path)
    file.write(b'{"type":"my/note","ignorable":true,"seq":18,"time":1,"data":{}}\n')
END
        is "$(sessionfs cat $STORED | grep -c -e my/note -e reply)" 4
    "#);
}

#[test]
fn the_mount_deletes_and_moves_no_logs() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        lock=$(dirname $STORED)/session.lock; touch $lock; inode=$(stat -c %i $lock)
        sessionfs mount $MNT; tree >before
        folder=$(dirname $LOG); mkdir $MNT/sessions/--tmp--/other
        rm $LOG; test ! -e $LOG
        eventually has "not-deleted: .*sessionfs quarantine $STORED" $MNT/errors
        test -f $LOG
        for move in "$LOG $MNT/sessions/--tmp--/other/" "$LOG $folder/session.v3.jsonl" "$folder $folder.bak" \
            "$MNT/sessions/--tmp-- $MNT/sessions/--other--"; do
            fails mv $move; has 'Operation not permitted' err
        done
        fails rm -r $folder; eventually test -f $LOG
        rm -f $folder/session.lock; touch $folder/session.lock $folder/x; mv $folder/x $folder/session.lock
        is "$(stat -c %i $lock)" $inode
        tree | cmp - before
    "#);
}

#[test]
fn other_files_pass_through_unless_their_name_would_hide_every_session() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        echo note >$LOG.txt; is "$(cat $ROOT/$P.txt)" note; rm $LOG.txt
        echo note >$FRAMES/note; is "$(cat $FRAMES/note)" note
        mkdir -p $MNT/sessions/--tmp--/a/b; echo 1 >$MNT/sessions/--tmp--/a/x.jsonl
        mv $MNT/sessions/--tmp--/a $MNT/sessions/--tmp--/c; is "$(cat $MNT/sessions/--tmp--/c/x.jsonl)" 1
        fails mv $MNT/sessions/--tmp--/c $MNT/sessions/c
        rm -r $MNT/sessions/--tmp--/c
        fails cp $LOG $MNT/sessions/--tmp--/copy.jsonl; has 'stop the harness from listing' $MNT/errors
        fails cp $STORED $(dirname $LOG)/session.v5.jsonl.zstd
        fails cp $LOG $(dirname $LOG)/session.v3.jsonl; has 'header-path' $MNT/errors
        fails cp -r $(dirname $LOG) $(dirname $LOG).bak
        touch $(dirname $LOG).bak/session.lock; rm -r $(dirname $LOG).bak
        is "$(find $ROOT -type f)" $STORED
    "#);
}
