echo plum-Ladder-4096 >secrets
add_log chat; sessionfs edit $STORED -- sed 's/answer 2/plum-Ladder-4096/'
mkdir -p $DSH_HOME/attachments/v1/files; echo harmless >$DSH_HOME/attachments/v1/files/plum-Ladder-4096.txt
exits 1 sessionfs redact --from secrets
has 'files/\[REDACTED\].txt: a secret is left in its path' err; lacks plum err
