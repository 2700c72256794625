# needs: harness jq zstd
# time limit: 300
source "$PARTS/edited.sh"
ask='[text("ask")]' calls='[text("looking"), call("c1"; "{}"), call("c2"; "{}")]'
fold() { echo "turn($ask; $calls; []) | add(\"user/message\"; prompt([text(\"folded\")]); replacing(at(\"$1\"); at(\"$2\")))"; }
for format in 0 3 4; do
    add_edited halves-$format $format 'turn([text("askHALF")]; [text("sayHALF"), call("cHALF"; "{\"a\":\"x\\ud83c\"}")]; [text("pearHALF")])'
    add_edited arguments-$format $format "turn($ask; [call(\"c\"; \"{\\\"run\\\": \\\"echo key\"), call(\"d\"; \"\")]; [])"
    add_edited empty-$format $format 'turn([]; [{type: "reasoning", text: ""}, text("said")]; [])'
    add_edited hides-results-$format $format "$(fold 'output of c1' 'output of c2')"
    add_edited hides-one-$format $format "$(fold 'output of c1' 'output of c1')"
    add_edited hides-reply-$format $format "$(fold ask looking)"
done
add_edited bare 4 "turn($ask; [call(\"c\"; \"{}\")]; [range(300) | \"line \(.)\"] + [7, {type: \"json\", rows: 7}, {type: \"audio\", data: (\"QUJD\" * 2000)}])"
add_edited queued 4 'add("agent/inbox/spliced"; {target: "next-step", start: 0, inserted: [prompt(["waiting"])]}; {})'
add_edited headless 4 '.[3] |= {type: "model/selection", seq, time, data: {provider: "deepseek-official", model: "m"}}'

exits 0 sessionfs repair --json
is "$(jq -r 'select(.status == "repaired") | "\(.id) \(.state_before) \(.state)"' out | grep -v hides)" "bare stuck sound
headless stuck sound
queued stuck sound"
is "$(jq -r 'select(.status == "sound").id' out | grep -c 'halves\|arguments\|empty')" 9
exits 0 sessionfs repair; has 'left the warnings of 9 logs; add --warnings' err
exits 0 sessionfs repair --warnings; has '^12 healthy, 9 repaired' out
tree >before; exits 0 sessionfs repair --warnings; tree | diff before -
sessionfs check --json >report; is "$(jq -r '.problems[].rule' report)" queued-prompt

check_requests() {
    for format in "$@"; do
        sent halves-$format >request; has 'ask�.*say�.*pear�' request
        sent arguments-$format >request; has 'echo key' request
        sent empty-$format >request; has 'said' request
        sent hides-results-$format >request; has 'looking.*folded' request; lacks 'output of' request
        sent hides-one-$format >request; has 'looking.*folded.*output of c2' request; lacks 'output of c1' request
        sent hides-reply-$format >request; has 'folded.*output of c1.*output of c2' request; lacks looking request
    done
}
judge; check_requests 0 3 4
sent bare >request; has 'line 0.*line 299.*rows.*7' request; lacks QUJDQUJD request
sessionfs cat "$ROOT"/*/bare >text; has 'kept-member.*QUJDQUJD' text
sent queued >request; has waiting request
# A reply keeps its stream, mended alike.
for format in 0 3; do sessionfs cat "$ROOT"/*/arguments-$format >text; lacks kept-member text; has 'block-end.*unparsed' text; done

rm -r "$ROOT"/*/*-4 "$ROOT"/*/{bare,queued,headless}
# Empty arguments are a fault only for the release that sends them as they are.
exits 0 sessionfs repair --warnings --harness 0.1.5rc1; has "^10 healthy, 2 repaired" out
if is_installed 0.1.5rc1; then judge --harness 0.1.5rc1; check_requests 0 3; fi
