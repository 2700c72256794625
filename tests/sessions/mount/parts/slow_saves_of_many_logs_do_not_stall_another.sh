sessionfs mount --pre-save 'touch waiting-$$; until [ -e go ]; do sleep 0.05; done' $MNT
for log in $MNT/sessions/*/slow-*/*.jsonl; do sed -i s/answer/reply/ $log & done
all_wait() { [ $(ls waiting-* | wc -l) = 8 ]; }; eventually all_wait
has 'answer 3' $LOG
touch go; wait
is "$(grep -rl reply $MNT/sessions | wc -l)" 8
