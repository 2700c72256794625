# needs: fuse python3
for n in $(seq 30); do add_log s$n turns=1; done
add_log chat; sleep 0.1
sessionfs mount $MNT; ls -lR $MNT/sessions >/dev/null; sessionfs unmount $MNT
RUST_LOG=fuser=debug serve
ls -lR $MNT/sessions >listed; is "$(grep -c 'session.v4.jsonl$' listed)" 31
test "$(grep -Ec ' (OPENDIR|READDIR|READDIRPLUS|RELEASEDIR) ' terminal)" -le $((2 * 33 + 2))
folder=$(dirname $LOG)
for n in 1 2 3; do
    touch -r $(dirname $STORED) time; touch $ROOT/$P.$n; touch -r time $(dirname $STORED)
    is "$(ls $folder | wc -l)" $((n + 1))
done
python3 - <<'END'
import os
real, shown = (os.environ[name] + part for name, part in (("ROOT", "/many"), ("MNT", "/sessions/many")))
os.mkdir(real)
for n in range(3000): open(f"{real}/{n}", "w").close()
removed = 0
for entry in os.scandir(shown):
    if removed % 1000 == 0: assert len(os.listdir(shown)) == 3000 - removed
    os.unlink(entry.path); removed += 1
assert removed == 3000
END
