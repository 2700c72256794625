# needs: root setpriv
add_log chat
add_log other
mkdir -m 0 "$ROOT/lost+found"
powerless() { setpriv --bounding-set=-dac_override,-dac_read_search "$@"; }

exits 0 powerless sessionfs check
has 'lost\+found:1:1: warning: unreadable' out
has '2 healthy' out

# A session's folder does hold a log, so the check is not whole.
chmod 0 "$ROOT"/*/other
exits 2 powerless sessionfs check
has '1 healthy, 0 broken, 1 unreadable' out
