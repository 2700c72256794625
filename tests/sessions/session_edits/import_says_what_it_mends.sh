# needs: python3 zstd
source "$PARTS/export.sh"
imported() { exits 0 sessionfs import "$1"; has "imported the session" out; cp err said; exits 0 sessionfs check; sessionfs undo >/dev/null; }
mkdir -p copy/--tmp--/chat copy/--elsewhere--/moved copy/--tmp--/renamed
stored_log chat >copy/--tmp--/chat/session.v4.jsonl.zstd
imported copy/--tmp--/chat; lacks warning said

stored_log chat plain | zstd >one-frame.zstd
imported one-frame.zstd; has 'header-frame.*mends that' said
stored_log chat | head -c -9 >torn.zstd
imported torn.zstd; has 'torn-tail.*leaves out' said
stored_log chat >session.v3.jsonl.zstd
imported session.v3.jsonl.zstd; has 'wrong name.*session.v4.jsonl.zstd' said
stored_log chat plain >log; pack old-name.zip session.jsonl=log
imported old-name.zip; has 'session.jsonl has the wrong name' said
stored_log moved >copy/--elsewhere--/moved/session.v4.jsonl.zstd
imported copy/--elsewhere--/moved; has 'wrong place.*--tmp--/moved' said
stored_log other >copy/--tmp--/renamed/session.v4.jsonl.zstd
imported copy/--tmp--/renamed; has 'wrong place.*--tmp--/other' said
