# needs: jq
source "$PARTS/../../next_turn/parts/helpers.sh"
says_newer() { sessionfs check --json | jq '[.problems[] | .message | contains("a newer release")] | all and length > 0'; }
newer() {
    cp sound $STORED; append "$2" "$3"
    is "$(verdict $STORED)" "$1"; is "$(says_newer || [ $? = 1 ])" true
}
add_log chat plain; cp $STORED sound
child='"childId":"c","childCreatedAt":1,"mode":"one-shot"'
newer 'broken catalog' subagent/catalog '{"version":3,'"$child"'}'
newer 'broken catalog' subagent/catalog '{"version":1,"name":"scout",'"$child"'}'
newer 'sound newer-format' subagent/descriptor '{"version":4}'
newer 'broken unknown-type' workspace-root/change '{"cwd":"/tmp"}'

# Once a newer release has shown itself, a type that nobody has announced may be its own too.
append later/invention '{}'; is "$(says_newer || [ $? = 1 ])" true
cp sound $STORED; append later/invention '{}'
exits 1 sessionfs check; lacks 'newer release' out

sed '1s/}$/,"origin":"side"}/' sound >$STORED
exits 1 sessionfs check; has 'header: .*a newer release' out
sed '1s/}$/,"origin":"elsewhere"}/' sound >$STORED
exits 1 sessionfs check; lacks 'newer release' out
