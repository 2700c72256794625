# needs: harness-0.1.1rc1 harness-0.1.2a3 jq
add_recording --harness 0.1.1rc1 --only chat
for release in 0.1.0-rc.6 0.1.0rc7 0.1.1-rc.1 0.1.2a3 0.1.2-rc.1 0.1.5-rc.2 0.2.1-rc.2; do
    exits 0 sessionfs check --harness $release; has ' 0 warnings' out
done
sessionfs cat $STORED >listed
line=$(grep -n -m 1 '"type":"assistant/message"' listed | cut -d : -f 1)
pair=$line's/("sourceEventSeqs":\[)([0-9]+),[0-9,]*,([0-9]+)\]/\1[\2,\3]]/'
exits 1 sessionfs edit $STORED -- sed -E "$pair"; has 'older-release: .*0.1.1rc1' err
exits 1 sessionfs edit --harness 0.1.1rc1 $STORED -- sed -E "$pair"; has 'reference: ' err

sessionfs edit --harness 0.1.2rc1 $STORED -- sed -E "$pair"
exits 1 harness oracle --harness 0.1.1rc1 $ROOT
exits 0 sessionfs check; has 'warning: older-release' out
eval "$(grep '^ *sessionfs edit' out)"; sessionfs cat $STORED | cmp - listed

# A later release that takes the log over writes pairs, and that is no fault.
harness record --harness 0.1.2a3 --rate 0 --migrate $ROOT
sessionfs cat $STORED >resumed; has '"sourceEventSeqs":\[\[' resumed
exits 0 sessionfs check; has ' 0 warnings' out
exits 1 sessionfs check --harness 0.1.1rc1
