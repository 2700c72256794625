echo plum-Ladder >secrets
mkdir -p $ROOT $DSH_HOME/storages; cp secrets $DSH_HOME/storages/cache.json
exits 1 sessionfs redact --from secrets; has 'cache.json: .* still holds a secret' err

# The root may be gone altogether, also beside another agent's home.
rm -r $ROOT; mkdir $CODEX_HOME
exits 1 sessionfs redact --from secrets; has 'cache.json: .* still holds a secret' err; has '^Searched 0 logs' out
