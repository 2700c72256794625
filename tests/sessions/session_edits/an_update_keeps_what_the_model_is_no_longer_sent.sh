# needs: jq zstd
source "$PARTS/machines.sh"
for id in retold split covered thinned undone; do add_log $id; done
two_machines
sent() { on "$1" sessionfs show --context "$2"; }

# The other machine's transcript of a turn has the words that were edited here.
on a sessionfs edit retold -- sed 's/question 2/question two/' >out
on b sessionfs flatten retold >out; go_on b retold later
# The rows of `hide` and `flatten` lie after the point at which a twin parts from the log here.
on a sessionfs hide split 2 >out; on a sessionfs flatten split 1 >out
go_on a split apple; go_on b split berry
# A summary then covers the note and the turns around it.
summary='{id: "sum", role: "user", content: [{type: "text", text: "A summary."}], source: {kind: "acme-summary"}}'
on a sessionfs hide covered 2 >out; go_on a covered apple; go_on b covered cherry
on a sessionfs show --context --json covered | jq -cs "[.[] | select(.kind != \"system\") | .seq]" >seqs
zstd -dc "$(log_of a covered)" | jq -cs --argjson seqs "$(cat seqs)" "{type: \"user/message\", seq: (length - 1), time: last.time,
    data: $summary, surfaceOp: {op: \"replace\", startSeq: \$seqs[0], endSeq: \$seqs[-1]}, sourceEventSeqs: (\$seqs | sort)}" | append a covered
# A turn that never arrived is older than a drop whose old version is gone.
go_on b thinned early
on a sessionfs drop thinned 1 >out; on a sessionfs prune --older-than 0s >out
# The other machine has taken the rows of a `hide` that is then undone here.
on a sessionfs hide undone 2 >out
on b sessionfs import --update a/home/sessions/*/undone >out; lacks 'question 2' <(sent b undone)
on a sessionfs undo undone >out

update a b
sent a retold >out; has 'question two' out; has later out; lacks 'question 2' out
twin_with() { on a sessionfs grep -l "$1" | cut -d ' ' -f 1 | head -n 1; }
sent a "$(twin_with cherry)" >out; has cherry out; lacks 'question 2' out
sent a "$(twin_with berry)" >out; has berry out; has 'retold as plain text' out; has 'question 3' out; lacks 'question 2|apple' out
is "$(prompts a thinned)" '2 3 early'
has 'question 2' <(sent a undone)
update b a
stay_still
