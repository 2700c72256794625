# needs: fuse
add_log chat turns=1
sessionfs mount "$MNT"
transcript=$(echo "$MNT"/transcripts/tmp/*)
lacks 'answer 2' "$transcript"
exec 3<"$transcript"
cat <&3 >followed

stored_log chat turns=2 from_frame=3 >>"$STORED"
add_log new
eventually has 'answer 2' "$MNT/turns/$P/0002.jsonl"
eventually has 'answer 2' "$transcript"
eventually compgen -G "$MNT/by-name/tmp/*-new"
follows() { cat <&3 >>followed && cmp followed "$transcript"; }
eventually follows
