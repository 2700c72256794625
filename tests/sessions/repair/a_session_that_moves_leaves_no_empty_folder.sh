add_log chat; add_log other; add_log stays; mkdir work "$ROOT/--lost--" "$ROOT/--gone--"
mv "$ROOT/--tmp--/chat" "$ROOT/--lost--"; mv "$ROOT/--tmp--/other" "$ROOT/--gone--"
mkdir "$ROOT/--tmp--/other"; touch "$ROOT/--gone--/other/session.lock"; tree >original
sessionfs repair "$ROOT/--gone--"; sessionfs repair --cwd work
is "$(find "$ROOT" -mindepth 1 -maxdepth 1 -name '--[lg]o*')" ""; sessionfs check
sessionfs undo; sessionfs undo; tree | cmp - original
