source "$PARTS/kill.sh"
for id in chat other; do add_log $id; done
sessionfs move /tmp /usr >out
for id in chat other; do stored_log $id turns=4 from_frame=7 >>"$(echo "$ROOT"/*/$id/*.zstd)"; done
exits 1 sessionfs undo; has '/chat/' err; has '/other/' err; has 'sessionfs move' err
hinted >out 2>warnings
is "$(grep -c 'added or changed since that run are gone' warnings)" 2; exits 1 sessionfs grep 'answer 4'
eval "$(sed -n 's/.*`\(sessionfs import [^`]*\)`.*/\1/p' warnings)"
is "$(sessionfs grep -l 'answer 4' | wc -l)" 2
