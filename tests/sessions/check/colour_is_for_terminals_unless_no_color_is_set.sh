# needs: script
add_log chat poisoned
export TERM=xterm; unset CLICOLOR CLICOLOR_FORCE
exits 1 sessionfs check; lacks $'\e' out
exits 1 script -qec 'sessionfs check' /dev/null; has $'\e\\[31m' out
NO_COLOR=1 exits 1 script -qec 'sessionfs check' /dev/null; lacks $'\e\\[[0-9]*m' out
