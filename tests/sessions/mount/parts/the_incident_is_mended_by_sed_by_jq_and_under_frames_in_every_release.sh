harness record --harness $RELEASE --incident --rate 0 --cwd $PWD/work recorded
exits 1 harness oracle --harness $RELEASE recorded
for way in sed jq frames; do
    cp -r recorded $way
    sessionfs mount $way $MNT
    case $way in
        sed) sed -i "$MEND" $MNT/sessions/*/*/session*.jsonl ;;
        frames) grep -rlZ '^{"type":"web/brave' $MNT/frames | xargs -0 sed -i "$MEND" ;;
        jq) for log in $MNT/sessions/*/*/session*.jsonl; do
                jq -c 'if .type == "web/brave-search-request" then .ignorable = true else . end' $log >$log.tmp
                mv $log.tmp $log
            done ;;
    esac
    sessionfs unmount $MNT
done
is "$(tree sed)" "$(tree frames)"
harness oracle --harness $RELEASE --resume sed jq frames >verdicts
is "$(grep -c '"ok": true' verdicts)" 6
