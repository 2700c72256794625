# needs: zstd
source "$PARTS/rollout.sh"
{ header 1; turn first; } | store_rollout 1
plain=$(rollout_path 1); mv $plain whole
{ zstd -c whole; seq 1000 | zstd -c | head -c 20; } >$plain.zst
exits 1 sessionfs check $CODEX_HOME
# shellcheck disable=SC2016 # The backticks are text.
grep -o '`sessionfs cat [^`]*`' out | tr -d '`' >advice; lacks '[>|]' advice
sh advice; cmp whole $plain
sessionfs check $plain

# A file that exists is never replaced, and a failure leaves none.
exits 2 sessionfs cat $plain.zst --output whole; has 'name of a new file' err; cmp whole $plain
exits 2 sessionfs cat $plain ./missing --output partial; test ! -e partial
