echo plum-Ladder >secrets
mkdir -p $ROOT $DSH_HOME/storages; cp secrets $DSH_HOME/storages/cache.json
exits 1 sessionfs redact --from secrets; has 'cache.json: .* still holds a secret' err
