source "$PARTS/named.sh"
mkdir $TMPDIR/dsh-subprocess-x1
{ seq 20000; cat secrets; } >$TMPDIR/dsh-subprocess-x1/stdout.log
named dsh-subprocess-x1/stdout.log 'still holds a secret'
