# needs: codex jq python3
source "$PARTS/home.sh"
record compressed
judge before parent fork
parent=$(rollout parent); lengths $parent >widths; sessionfs cat $parent >whole

exits 1 sessionfs edit $parent -- head -n 16; has ': events-dropped: ' err
exits 1 sessionfs edit --rules json $parent -- sed '$d'; has ': events-dropped: ' err
exits 0 sessionfs edit --allow-drop $parent -- head -n 16
lengths $parent | cmp - widths
judge after parent fork
grep -vF -e 'second question' -e "$(sed 1,16d whole | jq -r '.payload.encrypted_content // empty')" before | diff - after

sessionfs edit $parent -- cat $PWD/whole
sessionfs cat $parent | cmp - whole
