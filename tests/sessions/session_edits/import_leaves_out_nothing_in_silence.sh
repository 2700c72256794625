mkdir -p in/twins away/linked in/1/2/3/4/5/6/deep
stored_log twins turns=5 plain >in/twins/session.v4.jsonl
stored_log twins >in/twins/session.v4.jsonl.zstd
stored_log linked >away/linked/session.v4.jsonl.zstd
stored_log deep >in/1/2/3/4/5/6/deep/session.v4.jsonl.zstd
ln -s ../away/linked in/linked; ln -s . in/loop; ln -s nowhere in/gone
exits 0 sessionfs import in
has 'came twice' err; has 'deep/session.v4.jsonl.zstd: it lies too deep' err; has 'left out .*in/gone' err
is "$(cd "$ROOT" && echo */*)" '--tmp--/linked --tmp--/twins'
sessionfs cat twins >text; has 'answer 5' text
