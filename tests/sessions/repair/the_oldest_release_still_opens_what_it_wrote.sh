# needs: harness-0.1.1rc1 jq zstd
# time limit: 180
source "$PARTS/edited.sh"
streamed='turn([text("ask")]; [text("one"), text("two"), call("c"; "{}")]; [])'
add_edited early-prompt 0 "$streamed"' | [.[0], .[3], .[1], .[2]] + .[4:] | .[1].seq = 0 | .[2].seq = 1 | .[3].seq = 2'
add_edited unanswered 0 "$streamed"' | map(select(.type != "tool/result")) | .[-2].seq -= 1 | .[-1].seq -= 1'
add_edited extra-key 0 "$streamed"' | add("permission/preset"; {preset: "danger-full-access", origin: "default"}; {})'
add_edited descriptor 0 "$streamed"' | add("subagent/descriptor"; {version: 2, mode: "one-shot", provider: "spawn"}; {})'
exits 0 harness oracle --harness 0.1.1rc1 "$ROOT"
add_edited marker 0 "$streamed"' | add("assistant/message"; reply([]); replacing(at("question 2"); at("output of")))'
exits 0 sessionfs repair; has '^0 healthy, 5 repaired' out

# Pairs, which later releases write, are spelled out if that release is named.
add_edited pairs 0 "$streamed"' | (.[] | select(.sourceEventSeqs).sourceEventSeqs) |= [[first, last]]'
exits 0 sessionfs repair --harness 0.1.1rc1 "$ROOT"/*/pairs; has 'wrote out the ranges' out
judge --harness 0.1.1rc1
