exits 1 sessionfs check
has '^"Harvest plan" \(chat, format 4, 21 events\)' out
has '^/.*session.v4.jsonl.zstd:8:1: error: unknown-type: .*web/brave-search-request' out
has '^    \{"type":"web/brave-search-request","seq":6,' out
has '0 sound, 1 broken. 2 errors' out
eval "$(grep '^ *sessionfs edit' out)"
sessionfs check
