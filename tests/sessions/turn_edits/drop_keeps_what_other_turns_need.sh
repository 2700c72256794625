# needs: jq python3 zstd
source "$PARTS/tangled.sh"
for format in 0 3 4; do
    add_tangled $format
    before=$(tree)

    # Turn 1 has the system prompt, the request header, the title, and the next two prompts as they were queued.
    exits 0 sessionfs drop chat 1
    has 'a summary that was made from a dropped turn stays' err
    has 'a title that was made from a dropped turn stays' err
    sessionfs cat chat >text
    lacks 'number 1\b|of the output' text
    is "$(rows agent/inbox/spliced '.data.inserted[].id')" '"prompt-2" "prompt-3" "prompt-4" "prompt-5"'
    is "$(rows turn/start .data.turn)" '1 2 3 4'
    is "$(rows request/header .data.reason)" '"initial"'
    is "$(rows session/title .data.title)" '"Quince harvest"'
    sessionfs check >out
    sessionfs undo >out

    # The prompt of turn 2 was queued in turn 1, and a stricter sandbox was chosen after it.
    sessionfs drop chat 2 >out
    sessionfs cat chat >text
    lacks 'number 2\b|command/' text
    is "$(rows sandbox/mode .data.mode)" '"danger-full-access" "read-only"'
    is "$(rows compaction/summary '.data.shadowedTokenCount < 15000')" true
    sessionfs check >out
    sessionfs undo >out

    # Turn 3 has the compaction of earlier turns, and a round of the goal.
    sessionfs drop chat 3 >out
    is "$(rows compaction/start .data.turn)" null
    is "$(rows user/message '.data.source.round // empty')" 1
    is "$(rows goal/change .data.roundsStarted)" '0 1'
    sessionfs check >out
    sessionfs undo >out

    # A rewind goes back to before that compaction.
    sessionfs drop chat 3- >out
    sessionfs cat chat >text
    lacks 'number [345]|A summary' text
    sessionfs check >out
    sessionfs undo >out
    is "$(tree)" "$before"
done
