# needs: harness zstd
# shellcheck source=/dev/null
source "$REPOSITORY/scripts/lib/incident.sh"
make_incident broken; make_overflow broken; cp -r broken mended
sessionfs trim --root mended quince
for session in mended/*/*; do sessionfs edit "$session" -- sed "$MEND"; done
exits 1 harness oracle --resume --strict broken mended
is "$(grep -c '"broken".*"ok": false' out) $(grep -c '"mended".*"ok": true' out)" "3 3"
