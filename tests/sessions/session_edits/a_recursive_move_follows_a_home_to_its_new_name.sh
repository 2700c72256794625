# needs: jq
source "$PARTS/family.sh"
old=$PWD/users/ana new=$PWD/users/bob
for place in "app $old/code/app" "lib $old/code/lib" "top $old" "similar $old-2"; do
    add_log "${place% *}"; sessionfs move "${place% *}" "${place#* }" >out
done
add_subagent helper app; sessionfs move helper "$old/code/app/docs" >out
add_log stays
change=$(jq -cn --arg cwd "$old/notes" '{type: "working-directory/change", seq: 19, time: 1700000019000, data: {$cwd}}')
sessionfs edit lib -- sed "\$a $change" >out
mkdir -p "$old-2" "$new"/{notes,code/{lib,app/docs}} users/carl/code/lib

# `check` finds the new place, and its command mends every session.
before=$(tree)
exits 1 sessionfs check; has "sessionfs move --recursive $old $new\$" out
exits 1 sessionfs check --json app
mapfile -t argv < <(jq -r '.problems[] | select(.rule == "cwd") | .argv[]' out)
exits 0 "${argv[@]}" --dry-run; is "$(grep -c 'would move' out)" 4; is "$(tree)" "$before"
exits 0 "${argv[@]}"
exits 0 sessionfs check
for place in "app $new/code/app" "helper $new/code/app/docs" "lib $new/code/lib" "top $new" "similar $old-2" 'stays /tmp'; do
    is "$(header "${place% *}" .cwd)" "${place#* }"
done
sessionfs cat lib >out; has "\"cwd\":\"$new/notes\"" out
sessionfs undo >out; is "$(tree)" "$before"

# Without a place that has the directories, the user names one. A root that is not the default is named too.
rm -r "$new" users/carl; cp -a "$ROOT" copy
exits 0 sessionfs check copy; has "sessionfs move --recursive --root $PWD/copy $old DIR\$" out

# A tree is not suggested if that would move a session whose directory is there.
mkdir -p "$old/code/lib" "$old/notes"; sessionfs move helper "$old/code/app" >out
exits 1 sessionfs check; lacks recursive out

exits 2 sessionfs move --recursive "$PWD/users/an" "$new"; has 'no session works in that directory or below it' err
exits 2 sessionfs move --recursive '' "$new"
exits 2 sessionfs move --recursive "$old" "$old-2" "$new"; has 'takes two directories' err
exits 0 sessionfs move --recursive "$old/" 'D:\ana' --platform windows
is "$(header "$ROOT"/*/app .cwd)" 'D:\ana\code\app'
