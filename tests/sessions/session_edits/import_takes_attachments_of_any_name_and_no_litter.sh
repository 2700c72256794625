# needs: jq python3
source "$PARTS/export.sh"
stored_log chat plain >log; with_attachments log
printf '\0\5\26\7\0\2\0\0Mac OS X        ' >litter
folder=files/${NOTES:0:2}/$NOTES
for name in notes.txt .env.sample ._x ._notes.txt .DS_Store; do
    sed "s/notes.txt/$name/" log >named
    pack export.zip ._session.v4.jsonl=litter "media/._sha256:$IMAGE.png=litter" "$folder/._$name=litter" \
        "__MACOSX/$folder/._$name=litter" session.v4.jsonl=named "media/sha256:$IMAGE.png=image" "$folder/$name=notes"
    rm -rf unpacked; python3 -m zipfile -e export.zip unpacked
    for source in export.zip unpacked; do
        exits 0 sessionfs import $source; lacks warning err
        cmp notes "$DSH_HOME/attachments/v1/$folder/$name"; is "$(find "$DSH_HOME/attachments" -type f | wc -l)" 3
        sessionfs undo >/dev/null
    done
done

# Litter whose file is missing is no corrupt attachment.
pack export.zip session.v4.jsonl=log "media/._sha256:$IMAGE.png=litter" "$folder/._notes.txt=litter"
exits 0 sessionfs import export.zip; has 'notes.txt.*did not come with it' err
