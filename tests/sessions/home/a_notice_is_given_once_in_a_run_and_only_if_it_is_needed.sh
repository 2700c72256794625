# needs: fuse
ids='chat second third'
for id in $ids; do add_log $id poisoned; done
cache() {
    mkdir -p $DSH_HOME/storages/session_projcache/sessions
    for id in $ids; do
        echo '{"version":1,"record":{"identity":{},"rows":{"title":{"seq":3,"val":"Old"},"todos":{"seq":3}}}}' \
            >$DSH_HOME/storages/session_projcache/sessions/$id.json
    done
}
notices() { grep -c 'restart DSH' "${1:-err}" || true; }

cache; exits 0 sessionfs repair; is "$(notices)" 1
cache; exits 0 sessionfs undo; is "$(notices)" 1
sessionfs repair
cache; exits 0 sessionfs hide chat 1; is "$(notices)" 0
echo 'question 2' >secrets
cache; exits 0 sessionfs redact --from secrets; is "$(notices)" 1
sessionfs checkout work; sed -i 's/question 3/asking 3/' work/sessions/*/*/session*.jsonl
cache; exits 0 sessionfs save work; is "$(notices)" 1

serve
cache; sed -i 's/asking 3/query 3/' $MNT/sessions/*/*/session*.jsonl; is "$(notices terminal)" 1
cache; sed -i 's/query 3/question 3/' $MNT/sessions/*/*/session*.jsonl; is "$(notices terminal)" 2
