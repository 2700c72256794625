# needs: jq
printf '%s\n' 4111111111111111 482913 plum-Ladder-4096 >secrets
add_log chat plain
# A tool has printed a UTF-16 file, and a plugin has stored numbers.
jq -nc '{type: "acme/note", seq: 19, time: 1700000099000, ignorable: true, data: {
    output: ("KEY=plum-Ladder-4096\r\n" | split("") | join("\u0000")), names: "plum-Lad\u0000der-4096",
    card: 4111111111111111, pin: 482913, quoted: "[4111111111111111]", all: [1, 4111111111111111], other: 0.5}}' |
    sed 's/"other":0.5/"other":41111111111111115/' >>$STORED
is "$(sessionfs grep --all -o 'plum-Ladder-[0-9]+')" plum-Ladder-4096

exits 0 sessionfs redact --from secrets
tail -n 1 $STORED >row
is "$(jq -c '.data | [(.output | explode - [0] | implode), .card + 0, .pin + 0, .quoted, (.all | map(. + 0))]' row)" '["KEY=[REDACTED]\r\n",0,0,"[0E0]",[1,0]]'
has '"plum-Lad\\u0000der-4096"' row; has '"other":41111111111111115' row
sessionfs check
