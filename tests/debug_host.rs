//! Other people's logs, other users, and other ways to mount.

mod common;

use common::logs::frame;
use common::{Log, World, needs};

/// Gives the session `as UID COMMAND…`, a binary that others can run, and a `/dev/fuse` that they can
/// open, in a mount namespace of its own that ends with it.
fn with_other_users(world: &World, script: &str) {
    world.write("script", script);
    world.sh(r#"
        chmod 755 . home home/.dsh; mkdir bin; cp "$(command -v sessionfs)" bin; mkdir dev; chmod 644 script
        unshare --mount bash -c '
            source "$REPOSITORY/tests/common/session.sh"
            mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
            trap "umount -f -l $MNT 2>/dev/null || true" EXIT
            export PATH=$PWD/bin:/usr/sbin:/usr/bin:/sbin:/bin
            as() { setpriv --reuid $1 --regid $1 --clear-groups "${@:2}"; }
            source ./script'
    "#);
}

#[test]
fn read_only_writes_nothing_and_serves_every_reader_even_mmap() {
    needs!("fuse", "python3", "rg", "less");
    let world = World::with(&Log::chat());
    world.write("text", Log::chat().text());
    world.sh(r#"
        snapshot() { find $ROOT -printf '%p %s %T@ %C@\n'; }; snapshot >before
        HOME=/proc/none XDG_STATE_HOME= XDG_CACHE_HOME= sessionfs mount --read-only $ROOT $MNT
        for write in "sed -i s/a/b/ $LOG" "cp text $LOG" "rm $LOG" "touch $LOG.x" "chmod 644 $LOG" "mkdir $MNT/sessions/x"; do
            fails $write; has 'Read-only file system' err
        done
        is "$(grep -r 'answer 2' $MNT/sessions | wc -l) $(rg --mmap -c answer $LOG)" "1 3"
        less $LOG | cmp - text; tac $LOG | tac | cmp - text
        is "$(find $MNT -type f | wc -l)" 9
        python3 -c '
import mmap, os
assert mmap.mmap(os.open(os.environ["LOG"], os.O_RDONLY), 0, prot=mmap.PROT_READ)[:] == open("text", "rb").read()'
        snapshot | cmp - before
        sessionfs edit $STORED -- sed 's/answer/a longer answer/'; sessionfs cat $STORED | cmp - $LOG
    "#);
}

#[test]
fn the_root_can_be_a_home_a_project_a_session_a_flat_folder_or_one_log() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.write("codex/2025/01/02/rollout-1.jsonl.zst", frame(b"{\"type\":\"session_meta\"}\n"));
    world.sh(r#"
        sessionfs cat $STORED >text
        shows() { sessionfs mount $1 $MNT; is "$(cd $MNT/sessions; find . -type f | sort | xargs)" "$2"; }
        for case in "$DSH_HOME ./$P" "$ROOT/--tmp-- ./chat/session.v4.jsonl" "$ROOT/--tmp--/chat ./session.v4.jsonl"; do
            shows $case; sessionfs unmount $MNT
        done
        shows codex ./2025/01/02/rollout-1.jsonl; sed -i s/meta/data/ $MNT/sessions/*/*/*/*; sessionfs unmount $MNT

        mkdir reports; cp $STORED reports/ana.jsonl.zstd; cp $STORED reports/bug-12.zstd; cp $STORED reports/attachment
        cp $STORED reports/session.jsonl.zstd; cp text reports/plain.txt
        shows reports "./ana.jsonl ./attachment ./bug-12 ./plain.txt ./session.jsonl"
        for log in ana.jsonl bug-12 session.jsonl; do
            fails sed -i 5d $MNT/sessions/$log; sed -i 1s/chat/any-id/ $MNT/sessions/$log
        done
        sessionfs unmount $MNT
        for log in attachment plain.txt; do
            shows reports/$log ./$log; cmp text $MNT/sessions/$log
            fails sed -i 5d $MNT/sessions/$log; sed -i s/answer/reply/ $MNT/sessions/$log
            cmp text $MNT/history/$log/0001.jsonl; sessionfs undo $MNT/sessions/$log; cmp text $MNT/sessions/$log
            sessionfs unmount $MNT
        done
        is "$(ls -A reports | wc -l)" 5
    "#);
}

#[test]
fn a_decoded_copy_beside_a_log_shows_under_another_name() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        echo copy >$ROOT/$P; sessionfs mount $MNT
        is "$(ls $(dirname $LOG) | xargs)" "session.v4.jsonl session.v4.jsonl.shadowed"
        has answer $LOG; is "$(cat $LOG.shadowed)" copy
    "#);
}

#[test]
fn no_symbolic_link_leads_out_of_the_root() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        mkdir outside; echo secret >outside/file; cp $STORED outside/log.jsonl.zstd; tree outside >before
        folder=$(dirname $STORED)
        ln -s $PWD/outside $ROOT/folder; ln -s ../../../../../outside/file $folder/file
        ln -s $PWD/outside/log.jsonl.zstd $folder/session.v3.jsonl.zstd; ln -s $PWD/outside/new $folder/dangling
        ln -s $STORED $ROOT/latest.jsonl.zstd; ln -s $MNT/sessions/loop $ROOT/loop; ln -s $PWD/outside/lock $folder/session.lock
        sessionfs mount $MNT
        is "$(cd $MNT/sessions; find -L . -type f | sort | xargs)" "./$P ./latest.jsonl"
        cmp $MNT/sessions/latest.jsonl $LOG
        for name in file dangling; do fails cat $(dirname $LOG)/$name; fails cp before $(dirname $LOG)/$name; done
        ln -s ../../../mnt/sessions/absent $ROOT/relative; timeout -s KILL 10 rm -f $MNT/sessions/relative
        fails ln -s /etc/passwd $MNT/sessions/new
        fails sed -i s/answer/reply/ $LOG
        cd $(dirname $LOG); mv $folder $folder.moved; ln -s $OLDPWD/outside $folder
        if cat file || touch new; then false; fi 2>/dev/null
        cd -; tree outside | cmp - before
    "#);
}

#[test]
fn check_and_redact_name_a_log_that_is_a_link() {
    let world = World::with(&Log::chat());
    world.write("outside.jsonl.zstd", Log::poisoned("linked", 4).stored());
    world.sh(r#"
        link=$ROOT/--tmp--/linked/session.v4.jsonl.zstd; mkdir $(dirname $link); ln -s $PWD/outside.jsonl.zstd $link
        exits 0 sessionfs check; has 'warning: unreadable: .*symbolic link' out
        exits 1 sessionfs check $link; exits 0 sessionfs repair
        echo 'answer 2' >secrets; exits 1 sessionfs redact --from secrets; has "$link.*symbolic link" err
    "#);
}

#[test]
fn statfs_chmod_utimens_and_xattrs_answer_sensibly() {
    needs!("fuse", "getfattr");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        is "$(stat -f -c '%b %S' $MNT)" "$(stat -f -c '%b %S' $ROOT)"
        chmod 640 $LOG; touch -d '2020-01-02 03:04:05.678' $LOG
        is "$(stat -c '%a %y' $STORED)" "640 2020-01-02 03:04:05.678000000 +0000"
        is "$(getfattr -d $LOG)" ""; fails setfattr -n user.x -v y $LOG; has 'not supported' err
        sed -i s/answer/reply/ $LOG; is "$(stat -c %a $STORED)" 640; test $(stat -c %Y $STORED) -gt 1600000000
        sed s/reply/answer/ $LOG >new; touch -d @1500000000 new; chmod 666 new
        cp -a new $LOG; is "$(stat -c '%a %Y' $STORED)" "640 1500000000"
        sed 5d $LOG >new; fails cp -a new $LOG; is "$(stat -c '%a %Y' $STORED)" "640 1500000000"
    "#);
}

#[test]
fn a_user_mounts_without_root_and_keeps_everyone_else_out() {
    needs!("fuse", "root");
    with_other_users(
        &World::with(&Log::poisoned("chat", 4)),
        r#"
        mkdir state cache $MNT; chown -R nobody: home state cache $MNT; user=$(id -u nobody)
        as $user sessionfs mount $MNT
        as $user sed -i "$MEND" $LOG
        fails as $user sed -i 5d $LOG
        fails as 4242 ls $MNT; has 'Permission denied' err; fails cat $LOG
        exits 0 as $user sessionfs unmount $MNT; has '1 save stored, 1 refused' out
        sessionfs check
    "#,
    );
}

#[test]
fn with_allow_other_the_kernel_enforces_the_stored_modes_and_root_keeps_the_owner() {
    needs!("fuse", "root");
    with_other_users(
        &World::with(&Log::chat()),
        r#"
        chown -R 4241:4241 $ROOT; sessionfs mount -o allow_other $MNT
        sed -i s/answer/reply/ $LOG; fails sed -i 5d $LOG
        as 4241 sed -i s/question/query/ $LOG
        is "$(stat -c '%u %g %a' $STORED $(dirname $STORED)/session.lock | uniq)" "4241 4241 600"
        for file in $LOG $FRAMES/000002.jsonl $MNT/history/$P/0001.jsonl $MNT/rejected/$P/0001.jsonl; do
            as 4241 cat $file >/dev/null
            fails as 4242 cat $file; has 'Permission denied' err
        done
        chmod 644 $STORED; sed -i s/query/question/ $LOG; eventually as 4242 cat $MNT/history/$P/0003.jsonl >/dev/null
        chmod 600 $STORED; eventually fails as 4242 cat $MNT/history/$P/0003.jsonl
        fails as 4242 cat $MNT/errors; fails as 4242 rm -f $LOG; fails as 4242 touch $FRAMES/x
    "#,
    );
}

#[test]
fn missing_fuse_names_the_command_that_fixes_it_and_points_to_edit() {
    needs!("fuse", "root");
    with_other_users(
        &World::with(&Log::chat()),
        r#"
        mkdir $MNT; chown -R nobody: home $MNT; user=$(id -u nobody)
        mount --bind /dev/null "$(readlink -f "$(command -v fusermount3)")"
        exits 2 as $user sessionfs mount $MNT; has 'apt install fuse3.*sessionfs edit' err
        chmod 600 dev/fuse
        exits 2 as $user sessionfs mount $MNT; has 'chmod 666 /dev/fuse.*sessionfs edit' err
        mount -t tmpfs tmpfs /dev; mknod -m 666 /dev/null c 1 3
        exits 2 sessionfs mount $MNT; has 'modprobe fuse.*sessionfs edit' err
    "#,
    );
}

#[test]
fn mount_and_an_fstab_line_can_start_it() {
    needs!("fuse", "root");
    with_other_users(
        &World::with(&Log::chat()),
        r#"
        mount --bind bin /usr/local/bin; mkdir $MNT
        mount -t fuse.sessionfs $DSH_HOME $MNT -o ro,allow_other
        has answer $LOG; fails touch $LOG; umount $MNT
        echo "$ROOT $MNT fuse.sessionfs noauto,nofail,x-systemd.automount,state_dir=$PWD/kept,keep=1,allow_drop 0 0" >fstab
        mount --fstab fstab $MNT
        sed -i 13q $LOG; test -d kept/history
        is "$(findmnt -no SOURCE,FSTYPE $MNT)" "$ROOT fuse.sessionfs"; umount $MNT
    "#,
    );
}

#[test]
fn listing_a_store_does_not_fill_the_cache_with_text_that_nobody_reads() {
    needs!("fuse", "zstd", "jq");
    World::new().sh(r#"
        mkdir logs
        for n in $(seq 100 299); do seq -f "\"$n %0999g\"" 1000 | zstd >logs/$n.jsonl.zst; done
        sessionfs mount logs $MNT
        is "$(ls -l $MNT/sessions | grep -c ' 1006000 ')" 200
        test "$(awk '/VmHWM/ {print $2}' /proc/$(jq .pid $MNT/.sessionfs)/status)" -lt $((100 * 1024))
    "#);
}
