# needs: fuse python3
add_log chat
serve; tree >before
python3 -c 'import os, time; os.write(os.open(os.environ["LOG"], os.O_WRONLY | os.O_TRUNC), b"half"); print(flush=True); time.sleep(60)' >written &
eventually test -s written
kill $SERVER; wait $SERVER
has ': unfinished: ' terminal; is "$(cat $STATE/rejected/$STORED/0001.jsonl)" half; tree | cmp - before
