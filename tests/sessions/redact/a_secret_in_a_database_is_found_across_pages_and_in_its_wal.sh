# needs: python3
source "$PARTS/named.sh"
mkdir -p $DSH_HOME/storages
python3 "$PARTS/databases.py" "$(cat secrets)" $DSH_HOME/storages >made
add_log chat
exits 1 sessionfs redact --from secrets
while read -r database; do
    lacks 'plum-Ladder  \\"4096\\"-quince' <(cat $database*)
    has "$database: this database still holds a secret" err
done <made
is "$(wc -l <made)" 4
lacks clean.sqlite err
