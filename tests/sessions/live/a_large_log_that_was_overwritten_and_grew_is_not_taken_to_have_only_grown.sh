# needs: fuse python3
mkdir logs; seq -f '{"n":%.0f,"text":"some words in a row"}' 150000 >logs/a.jsonl
sessionfs mount logs/a.jsonl $MNT; log=$MNT/sessions/a.jsonl
change() {
    printf %s "$1" | dd of=logs/a.jsonl bs=1 conv=notrunc status=none seek="$(grep -b -m1 -o "\"n\":$2" logs/a.jsonl | cut -d: -f1)"
    echo '{"n":0}' >>logs/a.jsonl
}
cmp logs/a.jsonl $log
change '"a"' 70000; cmp logs/a.jsonl $log
exec 3<$log; cat <&3 >/dev/null
change '"b"' 80000; is "$(cat <&3)" '{"n":0}'; cmp logs/a.jsonl $log
change '"c"' 90000; is "$(cat <&3)" '{"n":0}'; sed -i 1s/some/other/ $log
is "$(grep -c -e '"[abc]"' -e other logs/a.jsonl)" 4
