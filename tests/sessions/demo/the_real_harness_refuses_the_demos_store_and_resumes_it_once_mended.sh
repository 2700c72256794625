# needs: harness zstd
# shellcheck source=/dev/null
source "$REPOSITORY/scripts/lib/incident.sh"
make_incident broken; cp -r broken mended
for session in mended/*/*; do sessionfs edit "$session" -- sed "$MEND"; done
exits 1 harness oracle --resume broken mended
is "$(grep -c '"broken".*"ok": false' out) $(grep -c '"mended".*"ok": true' out)" "2 2"
