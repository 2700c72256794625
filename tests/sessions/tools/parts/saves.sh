# The tool matrix: every usual way of saving, with a bad and a good edit, on a real mount.
#
# The session defines `save`, which saves $F with the sed script $EDIT applied. The same text is in the file $NEW,
# which is named like $F; $FROM and $TO are the script's two halves.
add_log chat

# saves FILE heard|unheard: the second says whether the tool's exit status tells of a refusal.
saves() {
    { echo 'set -o pipefail'; declare -f save; echo save; } >save.sh
    sessionfs mount $MNT
    export F=$1 ELSEWHERE=$PWD/elsewhere
    export NEW=$ELSEWHERE/${F##*/}; mkdir $ELSEWHERE
    prepare() { export FROM=$1 TO=$2 EDIT="s/$1/$2/"; sed "$EDIT" $F >$NEW; }
    owner_and_mode=$(stat -c '%u %g %a' $STORED)

    prepare 'answer 2' 'oops " 2'
    tree | grep zstd >before; cp $F text
    if [ $2 = heard ]; then fails bash save.sh; else exits 0 bash save.sh; fi
    tree | grep zstd | cmp - before
    cmp text $F
    has "^$F:[0-9]+:[0-9]+: json: " $MNT/errors
    cmp $NEW $MNT/rejected/$P/0001.jsonl

    prepare 'answer 2' 'the second answer'
    sed "$EDIT" $LOG >wanted
    bash save.sh
    zstd -dc $STORED | cmp - wanted
    cmp $NEW $F
    is "$(stat -c '%u %g %a' $STORED)" "$owner_and_mode"
    is "$(ls $MNT/history/$P)" 0001.jsonl
    sleep 1.1; lacks not-deleted $MNT/errors
}
