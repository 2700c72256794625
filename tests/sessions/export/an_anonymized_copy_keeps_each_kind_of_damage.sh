# needs: jq python3 zstd
stored_log chat plain >text
frame() { sed -n "$1p" text | zstd -q; }
cut_in_a_row() { frame 1 && tail -n +2 text | head -c 30 | zstd -q && printf '\0\0\0\0\0\0' && frame '3,$'; }
zeros() { frame 1 && frame 2,9 && head -c 100 /dev/zero && frame '10,$'; }
foreign() { frame 1 && echo something else && frame '2,$'; }
gzipped() { frame 1 && frame '2,$' && echo | gzip; }
plain_rows() { frame 1 && sed -n 2,9p text && frame '10,$'; }
bad_checksum() { frame 1 && frame 2,9 | head -c -4 && printf 1234 && frame '10,$'; }
broken_frame() { frame 1 && frame 2,9 | head -c -30 && frame 10,12 && frame '13,$'; }
torn() { frame 1 && frame 2,9 && frame '10,$' | head -c -2; }
skippable() { frame 1 && printf '\x50\x2a\x4d\x18\x01\0\0\0x' && frame '2,$'; }
one_frame() { frame '1,$'; }
no_last_newline() { frame 1 && tail -n +2 text | head -c -1 | zstd -q; }
restored_marker() { frame 1 && zeros >log.zstd && { sessionfs cat log.zstd 2>err || true; } | tail -n +2 | zstd -q; }
glued_rows() { frame 1 && tail -n +2 text | sed '3{N;s/\n//}' | zstd -q; }
byte_order_mark() { { printf '\xef\xbb\xbf' && head -n 1 text; } | zstd -q && frame '2,$'; }

faults() {
    sessionfs check --json "$1" >checked || true
    jq -c '[.state, [.problems[] | .rule, .line, .frame, (select(.rule | test("damaged|json")).message[:24])]]' checked
}
mkdir -p "$ROOT/--tmp--/chat"
for fault in cut_in_a_row zeros foreign gzipped plain_rows bad_checksum broken_frame torn skippable one_frame \
    no_last_newline restored_marker glued_rows byte_order_mark; do
    $fault >"$ROOT/--tmp--/chat/session.v4.jsonl.zstd"
    exits 0 sessionfs export --anonymize "$ROOT" -o $fault.zip
    python3 -m zipfile -e $fault.zip $fault
    is "$fault $(faults $fault)" "$fault $(faults "$ROOT")"
    has '"rule"' checked
done
sessionfs cat restored_marker/sessions/*/*/* >marked 2>err || true
has 'hash 0{16};' marked
