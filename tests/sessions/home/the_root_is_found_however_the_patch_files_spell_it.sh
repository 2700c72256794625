# needs: jq
add_log chat
# patch FOLDER ROOT: that folder's patch file gives DSH this root, which is YAML.
patch() { mkdir -p "$1"; printf -- '- id: session-persistence-jsonl\n  config:\n    root: %s\n' "$2" >"$1/cordis.patch.yml"; }
# found [ARGUMENT…]: the root of the session that `ls` lists.
found() { sessionfs ls --json "$@" | jq -r '.path | split("/--tmp--")[0]'; }
for root in "$PWD/a" "$PWD/b" "$HOME/c" "$DSH_HOME/logs/d" "$PWD/~/e"; do mkdir -p "$root"; cp -r "$ROOT"/* "$root"; done

patch "$DSH_HOME" "!!js dshHomePath('logs', \"d\")"; is "$(found)" "$DSH_HOME/logs/d"
patch "$DSH_HOME" "!!js process.env.HOME + '/c'"; is "$(found)" "$HOME/c"
patch "$DSH_HOME" "!!js '\`\${process.env.HOME}/c\`'"; is "$(found)" "$HOME/c"
patch "$DSH_HOME" "!!js process.env.LOGS || dshHomePath('sessions')"
is "$(found)" "$ROOT"; is "$(LOGS=$PWD/b found)" "$PWD/b"
# DSH takes a relative root from where it is started, and does not expand a `~` in it.
patch "$DSH_HOME" ./a; is "$(found)" "$PWD/a"
patch "$DSH_HOME" c; is "$(found)" "$HOME/c"
patch "$DSH_HOME" \~/e; is "$(found)" "$PWD/~/e"

# The home's file wins over a profile's, and `web` over the other profiles.
patch "$DSH_HOME/profiles/web" "$PWD/b"; patch "$DSH_HOME/profiles/sdk" "$HOME/c"
patch "$DSH_HOME" "$PWD/a"; is "$(found)" "$PWD/a"; is "$(found "$DSH_HOME")" "$PWD/a"
echo '# - id: session-persistence-jsonl' >"$DSH_HOME/cordis.patch.yml"; is "$(found)" "$PWD/b"
rm -r "$DSH_HOME/profiles"

# Where we cannot tell, no other root is taken in its place.
for root in '!!js somewhere()' nowhere '[unclosed'; do
    patch "$DSH_HOME" "$root"
    exits 2 sessionfs check; has 'cordis\.patch\.yml.*' err; has --root err
    is "$(found --root a)" "$PWD/a"
done

# Another home is followed to its root. A copy of the home in use does not lead to the original's.
patch "$DSH_HOME" "$PWD/a"
patch other "$PWD/b"; is "$(found other)" "$PWD/b"
cp -r "$DSH_HOME" backup; is "$(found backup/sessions)" "$PWD/backup/sessions"; is "$(found backup)" "$PWD/backup/sessions"
