# needs: ripsecrets jq
# The keys are put together here, so that no scanner finds one in this file.
tail=$(printf 'Qx7Lm2Vb9Rt4Kz8Nw3Hy6Jd1Pf5Gs0Ce%s' A2b4)
github=gh"p_$tail" npm=np"m_$tail" stripe=sk"_live_${tail:3:28}" deepseek=sk-$(echo key | sha256sum | cut -c 1-32)
slack=xox"b-1234567-7654321-k3j5h7g9f1d2s4a6" password=Zr8kQ2vXp7Lw4NcT9bYh
keys=("$github" "$npm" "$stripe" "$deepseek" "$slack" "$password")

# Three are in one prompt, one is in a reply's pieces only, and two are in a plugin's row.
add_log chat turns=2
sessionfs cat chat | jq -c --arg prompt "use $github or $stripe,"$'\n'"or $deepseek" --arg npm "$npm" '
    walk(if . == "question 1" then $prompt elif . == "question 2" then "# pragma: allowlist secret" else . end)
    | if .type == "assistant/message" and .data.turn == 1 then
        .data.stream = [{type: "text-chunks", time0: 1, index: 0, dt: [0, 0], texts: [$npm[:3], $npm[3:20], $npm[20:]]}]
      else . end' >rows
jq -nc --argjson seq "$(($(wc -l <rows) - 1))" --arg slack "$slack" --arg url "postgres://ana:$password@db.example/app" \
    '{type: "acme/config", $seq, time: 1, ignorable: true, data: {env: ({$slack, $url} | tojson)}}' >last
rm "$STORED"
cat rows last >"${STORED%.zstd}"
sessionfs check >out
for key in "${keys[@]}"; do sessionfs grep --all -lF "$key" >out; done

sed -n '/^## Finding secrets with a scanner/,/^## /p' "$REPOSITORY/docs/redact.md" | sed -n '/^```bash/,/^```$/{/^```/!p}' >recipe
has 'ripsecrets.*redact --from -' recipe
TMPDIR=$PWD/temp bash -e recipe >out
for key in "${keys[@]}"; do exits 1 sessionfs grep --all -F "${key:6:12}"; done
is "$(sessionfs grep -o 'use .*')" 'use [REDACTED] or [REDACTED],'
sessionfs check >out
exits 1 grep -rF "$github" temp "$HOME"

# The manual's command for a private key removes each of its lines.
sessionfs edit chat -- sed "s/answer 2/-----BEGIN RSA PRIVATE"" KEY-----\\\\n$tail\\\\nAbc=\\\\n-----END RSA PRIVATE KEY-----/" >out
sessionfs grep -l "^$tail" >out
grep -o 'sessionfs grep .*PRIVATE KEY.* --from -' "$REPOSITORY/docs/redact.md" | bash -e >out
exits 1 sessionfs grep --all "$tail|Abc=|PRIVATE"
