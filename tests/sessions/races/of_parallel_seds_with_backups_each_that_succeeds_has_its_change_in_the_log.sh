# needs: fuse
# time limit: 240
add_log chat
sessionfs mount $MNT
seq 150 | xargs -P4 -I{} sh -c 'if sed -i.bak "s/answer 1/& <{}>/" $LOG 2>/dev/null; then echo "<{}>" >>won; fi'
is "$(sessionfs cat $STORED | grep -Eo '<[0-9]+>' | sort -u | xargs)" "$(sort won | xargs)"
