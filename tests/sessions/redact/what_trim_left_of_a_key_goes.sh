# needs: zstd
key=sk-live-Zq7xT4mW9bV2nR8kL5dH3jF6sC1yP0aEuG4tK8w
echo $key >secrets
filler() { head -c "$1" /dev/zero | tr '\0' ' '; }
# A trim to 1,080 bytes keeps 500 at each end. Those are 45 characters of one copy of the key, and 12 of another.
for format in 0 3 4; do
    add_log chat format=$format
    sessionfs edit $STORED -- sed "s/question 2/x$(filler 454)$key$(filler 3000)$key$(filler 487)x/g"
    sessionfs trim --over 1080 $STORED
    sessionfs cat $STORED >text; has "${key:0:45}" text; has "${key: -12}" text; lacks $key text

    exits 0 sessionfs redact --from secrets
    find $ROOT $STATE -type f ! -empty -exec zstd -dcf {} + >text
    lacks "${key:8:8}|${key: -8}" text
    sessionfs check
    rm -r "${ROOT:?}"/* $STATE
done
