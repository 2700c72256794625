# needs: zstd python3
add_log chat
sessionfs export chat -o report.zip >out; python3 -m zipfile -e report.zip report

# The mender has decompressed the log beside its stored file, and edited the text.
stored=$(echo report/sessions/*/chat/*.zstd)
zstd -dc "$stored" | sed 's/answer 1/a mended answer/' >"${stored%.zstd}"
tree >before
exits 1 sessionfs import --replace report; has 'came twice, compressed and plain.*delete the one' err; tree | cmp - before
rm "$stored"
sessionfs import --replace report >out; has 'a mended answer' <(sessionfs cat chat)

# A working file is older than a later edit, which only `save` can tell.
sessionfs checkout work >out
sessionfs edit chat -- sed 's/answer 2/a later answer/' >out
fails sessionfs import --replace work; has 'sessionfs save' err; has 'a later answer' <(sessionfs cat chat)
