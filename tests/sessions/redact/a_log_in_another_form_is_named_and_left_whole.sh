# needs: zstd iconv
echo plum-Ladder-4096 >secrets
add_log chat; sessionfs edit $STORED -- sed 's/answer 2/plum-Ladder-4096/'
sessionfs checkout work; cp $STORED leaked.zstd
zstd -dc leaked.zstd | iconv -t UTF-16 >wide

# named FILE: stores its input there. Although redact has cleaned the log, it exits 1 and does not touch that file.
named() {
    cp leaked.zstd $STORED; tee "$1" >before
    exits 1 sessionfs redact --from secrets
    has "^$1: .*UTF-16 text .*; convert or unpack it" err
    cmp before "$1"; rm "$1"
}
named "$PWD/work/sessions/$P" <wide
named "${STORED%.zstd}" <wide
named "${STORED%.zstd}" <leaked.zstd
named "${STORED/v4/v3}" <wide
zstd -qc wide | named "${STORED/v4/v3}"
zstd -qc <leaked.zstd | named "${STORED/v4/v3}"
