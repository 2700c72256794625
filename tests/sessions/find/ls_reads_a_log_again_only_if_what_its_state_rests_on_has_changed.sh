# needs: jq zstd strace
source "$PARTS/logs.sh"
# The sessions whose logs a listing opens, once their files are too old to change unseen.
opened() {
    sleep 0.05
    strace -f -o calls -e trace=openat,open sessionfs ls --json "$@" >listing
    sed -n 's|.*/\([^/]*\)/session[^/]*zstd.*|\1|p' calls | sort -u | paste -sd ' '
}
titled chat 'Quince harvest'; titled other Medlars
is "$(opened)" 'chat other'
is "$(opened)" ''
is "$(opened $ROOT/--tmp--/other)" ''
is "$(opened --harness 0.1.5rc1)" 'chat other'; is "$(jq -r .state listing | sort -u)" broken
is "$(opened)" 'chat other'

# In place, with the same size and time.
cp -p $STORED before; printf X | dd of=$STORED bs=1 seek=200 conv=notrunc status=none; touch -r before $STORED
is "$(opened)" chat; is "$(listed .state chat)" broken
cp before $STORED; is "$(opened)" chat; is "$(listed .state chat)" sound

# Another session's folder makes this one broken, though its log is the same.
cp -r $ROOT/--tmp-- $ROOT/--copy--; is "$(listed .state $ROOT/--tmp--)" 'broken broken'
rm -r $ROOT/--copy--; is "$(opened)" ''; is "$(listed .state)" 'sound sound'

# An attachment, and the cwd.
hash=$(echo notes | sha256sum | cut -c 1-64) object=$DSH_HOME/attachments/v1/file-objects/${hash:0:2}/$hash
rewrite chat '.[3].data.content += [{type: "file", attachment: {attachmentId: $id, name: "n", bytes: 6}}]' --arg id sha256:$hash
header other ".cwd = \"$PWD/work\""
mkdir $ROOT/-${PWD//\//-}-work--; mv $ROOT/--tmp--/other $ROOT/*-work--
is "$(opened)" 'chat other'; is "$(opened)" ''
mkdir -p ${object%/*}; echo notes >$object; is "$(opened)" chat
echo NOTES >$object; is "$(opened)" chat
mkdir work; is "$(opened)" other
touch work/file; is "$(opened)" ''

# The root becomes a home's, whose attachments count.
cp -r $ROOT copy; mkdir away; mv copy away/sessions
is "$(opened away/sessions)" 'chat other'; is "$(opened away/sessions)" ''
mkdir -p away/attachments/v1; is "$(opened away/sessions)" 'chat other'
rm -r $XDG_CACHE_HOME/sessionfs/catalog

# Another build, and a damaged cache.
cp "$(command -v sessionfs)" . && is "$(PATH=$PWD:$PATH opened)" 'chat other'
is "$(opened)" 'chat other'
cache=$(echo $XDG_CACHE_HOME/sessionfs/catalog/*); is "$(stat -c %a $cache)" 600
sed -i s/Medlars/Meddled/ $cache; is "$(listed .title other)" Medlars
is "$(XDG_CACHE_HOME=/dev/null/none listed .id)" 'other chat'

is "$(listed .id)" 'other chat'; has Medlars $cache
rm -r $ROOT/*/other; is "$(listed .id)" chat; lacks Medlars $cache
echo 'Quince harvest' >secrets; has Quince $cache
sessionfs redact --from secrets >out; fails grep -r Quince $XDG_CACHE_HOME
