# needs: fuse
add_log chat; add_log far; sessionfs move far /srv/app >&2
sessionfs mount "$MNT"
exits 0 sessionfs ls "$MNT/by-name/tmp"; has '^chat ' out; lacks '^far ' out
exits 0 sessionfs ls "$MNT/transcripts/app"; has '^far ' out; lacks '^chat ' out
exits 0 sessionfs grep -l 'answer 2' "$MNT/transcripts"; is "$(wc -l <out)" 2

fails mv "$MNT/sessions/--tmp--" "$MNT/sessions/--srv-my-app--"
has 'only guessed from .*sessionfs move' "$MNT/errors"
