source "$PARTS/named.sh"
mkdir -p disk/logs other/storages linked $DSH_HOME/storages
rmdir $ROOT; ln -s $PWD/disk/logs $ROOT

cp secrets $DSH_HOME/storages/cache.json
named cache.json 'still holds a secret'
named cache.json 'still holds a secret' disk/logs
named cache.json 'still holds a secret' disk

mv $DSH_HOME/storages/cache.json other/storages
ln -s ../disk/logs other/sessions
named other/storages/cache.json 'still holds a secret' other/sessions
named other/storages/cache.json 'still holds a secret' other/sessions/--tmp--/chat

mv other/storages/cache.json linked; rmdir $DSH_HOME/storages; ln -s $PWD/linked $DSH_HOME/storages
named linked/cache.json 'still holds a secret'
