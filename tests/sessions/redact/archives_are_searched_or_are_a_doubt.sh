# needs: python3 tar gzip zstd
source "$PARTS/named.sh"
pack() { python3 -c 'import sys, zipfile as z; z.ZipFile(sys.argv[1], "w", z.ZIP_DEFLATED).write(sys.argv[2])' "$@"; }
mkdir given
echo '{"type":"text-chunks","data":{"index":0,"texts":["plum-","Ladder  \"4","096\"-quince"]}}' >pieces.jsonl
add_log chat; sessionfs edit $STORED -- sed 's/answer 2/plum-Ladder  \\"4096\\"-quince/'; cp $STORED log.zstd

for entry in secrets pieces.jsonl log.zstd; do
    pack given/export.zip $entry; cp given/export.zip before
    named export.zip 'archive still holds' $ROOT given/export.zip
    named export.zip 'archive still holds' $ROOT given
    cmp before given/export.zip
done

pack inner.zip secrets; pack nested.zip inner.zip; head -c 60 inner.zip >cut.zip
tar cf a.tar log.zstd; tar czf a.tgz secrets; zstd -q a.tar -o a.tzst
for archive in nested.zip cut.zip a.tar a.tgz a.tzst; do
    cp $archive before
    named $archive 'cannot be searched' $ROOT $archive
    cmp before $archive
done

echo nothing >clean; pack $ROOT/clean.zip clean
sessionfs edit $STORED -- sed 's/answer 1/plum-Ladder  \\"4096\\"-quince/'
exits 0 sessionfs redact --from secrets
