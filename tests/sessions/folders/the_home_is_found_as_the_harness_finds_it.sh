add_log chat
mkdir -p "$HOME/.dsh" "$HOME/second"
mv "$ROOT" disk
ln -s "$PWD/disk" "$HOME/.dsh/sessions"
ln -s "$PWD/disk" "$HOME/second/sessions"
for home in "$HOME/.dsh" "$HOME/second"; do
    exits 0 sessionfs check "$home"
    has '1 healthy' out
done
# shellcheck disable=SC2088
for value in '' '  ' '~/second' '~/.dsh/'; do
    exits 0 env DSH_HOME="$value" sessionfs check
    has '1 healthy' out
done
