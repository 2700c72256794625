# needs: jq zstd
source "$PARTS/logs.sh"
A=session-0c4a7e10-52b1-4d6e-9a3f-7be1d2c80a11
titled $A 'Récolte à Łódź'; titled chat 'Quince harvest'; titled one 'Resume'; titled two 'Résumé'; titled thai 'กิน'
taken() { sessionfs cat "$@" 2>err | sed -n 1p | jq -r .id; }
for name in recolte 'A LODZ' $'re\xcc\x81colte'; do is "$(taken "$name")" $A; done
is "$(taken resume) $(taken résumé) $(taken hárvest)" 'one two chat'
for name in 'กน' $'\xcc\x81'; do exits 2 sessionfs cat "$name"; lacks Using err; done

for name in qunice 'harvest quince' 'quince tart'; do
    exits 2 sessionfs check "$name"; lacks 'No such file' err; is "$(sed -n 2p err)" '  chat  Quince harvest'
done
exits 2 sessionfs check xyzzy; is "$(wc -l <err)" 1

log=--tmp--/$A/session.v4.jsonl.zstd
for text in "SessionFormatUnsupportedError: session \"$A\" contains event type \"web/search\" (seq 7)" \
    "history unavailable for session $A: corrupt session log" \
    "{\"message\":\"stored session \\\"$A\\\" is corrupt\"}" \
    $'Failed to load history:\n'"corrupt Zstandard session log (raw log: /home/Ana Li/.dsh/sessions/$log)" \
    "corrupt session log (raw log: C:\\Users\\ana\\.dsh\\sessions\\${log//\//\\})"; do
    is "$(taken "$text")" $A
done
is "$(taken 'stored session "chat" is corrupt')" chat

# A path in the text wins if it exists. A mere path that is missing never stands for the session with its id.
cp -r $ROOT "$PWD/old root"
exits 0 sessionfs check --json "session \"$A\" is corrupt (raw log: $PWD/old root/$log)"; has 'old root' out
for path in "/mnt/my old backup disk/$log" "my old backup disk/$log"; do exits 2 sessionfs cat "$path"; lacks Using err; done
exits 2 sessionfs quarantine "stored session \"$A\" is corrupt"
