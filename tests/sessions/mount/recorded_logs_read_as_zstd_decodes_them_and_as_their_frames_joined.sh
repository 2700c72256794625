# needs: fuse harness zstd
add_recording --only chat --only tools
sessionfs mount $MNT
for id in chat tools; do
    use $id
    zstd -dc $STORED >text
    cmp text $LOG
    cat $FRAMES/* | cmp - text
    is "$(stat -c '%s %u %g %a %y' $LOG)" "$(stat -c %s text) $(stat -c '%u %g %a %y' $STORED)"
done
