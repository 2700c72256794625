# needs: windows harness jq
# time limit: 600
source "$PARTS/wine.sh"
add_log chat turns=6
add_log older format=0
tree >before

exits 0 win ls --json
is "$(jq -sc 'map([.id, .turns, .state]) | sort' out)" '[["chat",6,"sound"],["older",3,"sound"]]'
exits 0 win grep --json 'answer [56]'
is "$(jq -sc 'map([.id, .turn])' out)" '[["chat",5],["chat",6]]'
exits 1 win grep 'answer 7'
exits 0 win show --markdown chat; has 'answer 6' out

same_bytes 0 drop chat 2
exits 0 win hide chat 1
exits 0 win show --context chat; lacks 'answer [12]' out; has 'answer 3' out
exits 0 win fork chat 1-3
fork=$(cat out)
exits 0 win cat "$fork"; has 'answer 4' out; lacks 'answer 5' out
cp -a "$ROOT" edited
exits 0 harness oracle edited
is "$(jq -s 'map(select(.ok and .listed)) | length' out)" 3

exits 0 win move older 'D:\代码\app'
exits 0 win ls --json older; is "$(jq -r .cwd out)" 'D:\代码\app'
exits 1 win check; has '2 healthy, 0 broken, 1 stuck' out; has ': cwd: ' out
for _ in move fork hide drop; do exits 0 win undo; done
tree | diff before -

mv "$ROOT/--tmp--/older" exported
exits 0 win import exported
exits 0 win cat older; has 'answer 3' out

sessionfs cat chat | sed "s/question 4/$(printf 'long %.0s' {1..2000})/" >long
exits 0 sessionfs edit chat -- cat long
same_bytes 0 trim chat --over 1K
exits 0 win cat chat; lacks '(long ){1000}' out

# The secret is in the log, and in the versions that were kept of it.
kept() { find "$WIN_STATE" -name '*.zstd' -type f -exec zstd -dc {} +; }
kept >versions; has 'answer 5' versions
echo 'answer 5' >secrets
same_bytes 0 redact --from secrets
kept >versions; lacks 'answer 5' versions
exits 0 win prune --older-than 0s
is "$(kept)" ""
is "$(find "$ROOT" "$WIN_STATE" -name '.tmp*' -o -name '.sessionfs-*' -o -path '*/pending/*' -o -path '*/state/tmp/*')" ""
