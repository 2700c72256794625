# needs: jq zstd python3
source "$PARTS/family.sh"
project=$ROOT/--tmp--
add_log other; add_log third

wrong_name() { mv "$STORED" "$project/chat/session.v3.jsonl.zstd"; }
wrong_project() { mkdir "$ROOT/--nowhere--" && mv "$project/chat" "$ROOT/--nowhere--"; }
wrong_folder() { mv "$project/chat" "$project/chat - Copy"; }
uncompressed() { zstd -qd --rm "$STORED"; }
decoded_copy() { zstd -qd "$STORED"; }

# Support exports the session, repairs it, and sends back the folder `support`.
send_and_mend() {
    rm -rf support
    sessionfs export "$ROOT"/*/chat* -o report.zip >out
    python3 -m zipfile -e report.zip support
    sessionfs repair support --state-dir support-state >out 2>err
}

for fault in wrong_name wrong_project wrong_folder uncompressed decoded_copy; do
    for rows in turns=3 poisoned; do
        rm -rf "$ROOT"/*/chat* "$ROOT/--nowhere--"
        add_log chat $rows; $fault
        exits 1 sessionfs check
        send_and_mend
        before=$(tree)
        exits 0 sessionfs import --replace support --dry-run; has 'would repair its name or place' out
        is "$(tree)" "$before"
        exits 0 sessionfs import --replace support; has 'repaired its name or place' out; lacks 'still has' err
        exits 0 sessionfs check; is "$(folders)" '--tmp--/chat --tmp--/other --tmp--/third'
        exits 0 sessionfs undo; is "$(tree)" "$before"
    done
done

# Where only the user can choose, the command fails and names the way out.
rm -r "$project/chat"; add_log chat
sessionfs move chat 'D:\app' --platform windows >out
sessionfs export chat -o report.zip >out
exits 1 sessionfs import --replace report.zip --dry-run
exits 1 sessionfs import --replace report.zip; has 'still wrong: .*Windows path.*repair --cwd' err
exits 0 sessionfs import --replace report.zip --cwd /tmp
exits 0 sessionfs check
