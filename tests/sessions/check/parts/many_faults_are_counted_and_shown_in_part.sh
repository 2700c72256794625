exits 1 sessionfs check
is "$(grep -c ': error: ' out)" 20; has 'and 480 more of unknown-type' out; has '500 errors' out
exits 1 sessionfs check --all; is "$(grep -c ': error: ' out)" 500
status=0; sessionfs check --all 2>err | head -n 1 >/dev/null || status=$?
is "$status $(cat err)" "1 "
