exits 1 sessionfs check
has '^"Harvest plan" \(chat, format 4, 22 events\)' out
has '^/.*session.v4.jsonl.zstd:9:1: error: unknown-type: .*web/brave-search-request' out
has '^    \{"type":"web/brave-search-request","seq":7,' out
has '0 healthy, 1 broken. 2 errors' out
eval "$(grep '^ *sessionfs edit' out)"
sessionfs check
