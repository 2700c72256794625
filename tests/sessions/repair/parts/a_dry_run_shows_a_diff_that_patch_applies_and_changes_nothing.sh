tree >before; sessionfs cat $STORED >text
exits 1 sessionfs repair --dry-run; has 'would be repaired' out; has 'made up a tool/call row' out
tree | diff before -
patch -s text out; sessionfs repair >out; sessionfs cat $STORED | diff text -
