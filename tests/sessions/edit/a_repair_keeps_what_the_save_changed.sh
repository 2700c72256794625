# needs: fuse jq python3 harness
# time limit: 600
source "$PARTS/recorded.sh"
row() { echo "/^{\"type\":\"${1/\//.}\".*${2:-}/"; }
calls() { text | jq -r '.data.callId // .data.message.source.callId // .data.message.content[]?.id // empty' | grep -c "$1" || true; }
# repaired SCRIPT: the script is stored as one change, and nothing is made up.
repaired() {
    exits 0 sessionfs edit --repair $STORED -- sed "$1"; has 'saved and repaired' out; lacks 'made up' out
    is_sound; lacks 'sessionfs[:-]' <(text)
}
refused() { exits 1 sessionfs edit --repair $STORED -- sed "$2"; has "no repair mends that: .*$1" err; tree | cmp - stored; }

for release in $(installed 0.1.2rc1 0.1.5rc1 0.2.1rc2); do
    record $release
    # A call goes whole, whichever part of it is deleted. The other call of that reply stays.
    for script in "$(row tool/call call_0003)d" "$(row tool/result call_0003)d" "$(row 'tool/[a-z]*' call_0003)d"; do
        repaired "$script"; is "$(calls call_0003) $(calls call_0004)" '0 3'; restore
    done
    exits 0 sessionfs edit --repair $STORED -- jq -c 'del(.data.message.content[]? | select(.id == "call_0003"))'
    is "$(calls call_0003) $(calls call_0004)" '0 3'; is_sound; restore
    for script in "$(row tool/call call_0002)d" "$(row assistant/message call_0002)d"; do
        repaired "$script"; lacks call_0002 <(text); streams_agree; restore
    done

    # Arguments that are changed in one place change in the other.
    for type in tool/call assistant/message; do
        repaired "$(row $type)s/Write the greeting/Pick the quinces/"; streams_agree
        is "$(text | grep -c 'Pick the quinces')" "$(grep -v todo/write original | grep -c 'Write the greeting')"; restore
    done

    # A copy of a row stays, and takes none of the references to its original.
    repaired "$(row user/message 'Write a greeting')"'{p; s/Write a greeting/Sing/; s/"id":"/&copy-/}'
    is "$(text | jq -c '.data.messageSeqs // empty')" "$(jq -c '.data.messageSeqs // empty' original)"; has '"Sing file' <(text); restore

    refused 'make up a "step/end" row' "$(row step/end '"turn":1,"step":2')d"
    refused 'take back the change of seq' 's/"seq":5,/"seq":50,/'
    refused 'take back the change of data.callId' "$(row tool/call)s/call_0002/other/"
    exits 1 sessionfs edit --repair $STORED -- sed '$d'; has events-dropped err

    sessionfs mount $MNT
    fails sed -i "$(row tool/call call_0002)d" $LOG; has '`mount --repair`' $MNT/errors
    sessionfs unmount $MNT; sessionfs mount --repair $MNT
    for file in $LOG $MNT/turns/$P/0001.jsonl; do
        sed -i "$(row tool/call call_0002)d" $file; lacks call_0002 $LOG; is_sound
        cat $MNT/turns/$P/* | cmp - $LOG; restore
    done

    # An editor's buffer still has the old seqs, and the result of the deleted call.
    python3 - $LOG $MNT/turns/$P/0001.jsonl <<'PYTHON'
import errno, re, sys

def save(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)

def without_call(path: str, number: int) -> str:
    with open(path) as file:
        return re.sub(r'(?m)^\{"type":"tool/call".*call_000%d.*\n' % number, "", file.read())

log, turn = sys.argv[1:]
buffer = without_call(log, 2)
for text in (buffer, buffer, buffer.replace("Now change it", "Now alter it")):
    save(log, text)
save(log, without_call(log, 5))
buffer = without_call(turn, 1)
save(turn, buffer)
try:
    save(turn, buffer)
    sys.exit("a turn's outdated buffer was stored")
except OSError as error:
    assert error.errno == errno.ESTALE, error
PYTHON
    lacks 'call_000[125]|sessionfs[:-]' $LOG; has 'Now alter it' $LOG; is_sound
    sessionfs unmount $MNT
done
