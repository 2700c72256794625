# needs: fuse jq zstd
source "$PARTS/../../views/parts/titled.sh"
titled chat Confidential
RUST_LOG=sessionfs=debug serve
cat "$MNT"/transcripts/*/*.md >/dev/null
sed -i s/answer/Confidential/ "$LOG"
fails sed -i 's/"Confidential 1"/Confidential/' "$LOG"
sessionfs unmount "$MNT"
wait $SERVER
grep -a DEBUG terminal >debug
for step in ' mounts ' 'opens node .*the log /' 'saves .* based on version' 'the cause is the rule' 'rename failed: Bad message' 'is unmounted'; do
    has "$step" debug
done
lacks Confidential debug
