harness record --harness $RELEASE --rate 0 --cwd $PWD --migrate $ROOT
sessionfs cat $STORED >text; has TOOL_NOT_STARTED text; touch -d @0 $STORED
sessionfs check; sessionfs check --harness $RELEASE
exits 1 sessionfs edit $STORED -- sed '/TOOL_NOT_STARTED/s/"text":"/&Reworded. /'; has tool-call err
