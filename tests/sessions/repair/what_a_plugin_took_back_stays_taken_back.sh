# needs: harness jq zstd
# time limit: 300
source "$PARTS/edited.sh"
last='replacing(at("question 3"); at("answer 3"))'
middle='replacing(at("question 2"); at("answer 2"))'
for format in 0 3 4; do
    add_edited empty-reply-$format $format "add(\"assistant/message\"; reply([]); $last)"
    add_edited new-reply-$format $format "add(\"assistant/message\"; reply([text(\"instead\")]); $last)"
    add_edited summary-$format $format "add(\"assistant/message\"; reply([text(\"instead\")]); $middle)"
    add_edited own-type-$format $format "add(\"rewind/marker\"; {by: \"acme\"}; $last)"
    add_edited no-content-$format $format "add(\"user/message\"; {by: \"acme\"}; $last)"
    add_edited whole-turn-$format $format \
        "add(\"user/message\"; prompt([text(\"instead\")]); replacing(at(\"question 3\") - 2; length - 2) | del(.sourceEventSeqs))"
    add_edited as-result-$format $format "add(\"tool/result\"; result(\"c\"; [text(\"instead\")]); $middle)"
done
add_edited cleared 4 'add("system/message"; .[3].data; replacing(2; at("answer 3")))'

exits 0 sessionfs repair
has 'so that what it replaced stays hidden' out
judge
for format in 0 3 4; do
    for kind in empty-reply new-reply own-type no-content whole-turn; do
        sent $kind-$format >request; has 'answer 1.*answer 2' request; lacks 'question 3|answer 3' request
    done
    for kind in summary as-result; do
        sent $kind-$format >request; has 'answer 1.*instead.*question 3' request; lacks 'question 2|answer 2' request
    done
    is "$(sent new-reply-$format | jq -r '.[] | select(tojson | contains("instead")).role')" assistant
done
sent cleared >request; lacks 'question|answer [123]' request
sessionfs cat "$ROOT"/*/own-type-4 >text; has 'kept-row.*rewind/marker' text

# The release that wrote the marker opened the log, and still does.
if is_installed 0.1.2rc1; then
    rm -r "$ROOT"/*/*-[34] "$ROOT"/*/cleared
    judge --harness 0.1.2rc1
    sent empty-reply-0 >request; lacks 'answer 3' request
fi
