# pack ZIP NAME=FILE…
pack() {
    python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED) as archive:
    for name, file in (entry.rsplit("=", 1) for entry in sys.argv[2:]):
        archive.writestr(zipfile.ZipInfo(name), open(file, "rb").read(), zipfile.ZIP_DEFLATED)' "$@"
}

# with_attachments LOG: its first prompt gets the files `image` and `notes`, whose hashes are $IMAGE and $NOTES.
with_attachments() {
    base64 -d >image <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==
    echo 'ripe in October' >notes
    IMAGE=$(sha256sum <image | cut -c 1-64)
    NOTES=$(sha256sum <notes | cut -c 1-64)
    jq -c --arg image "sha256:$IMAGE" --arg notes "sha256:$NOTES" --argjson bytes "$(wc -c <image)" '
        if .type == "user/message" and .data.id == "user-1" then .data.content += [
            {type: "image", attachment: {attachmentId: $image, mediaType: "image/png", bytes: $bytes, width: 1, height: 1}},
            {type: "file", attachment: {attachmentId: $notes, name: "notes.txt", bytes: 16}}
        ] else . end' "$1" >with && mv with "$1"
}
