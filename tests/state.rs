//! State folders as released versions wrote them. Each `tests/state/N` holds a root and its state folder of
//! layout N, made in `/srv/fixture`, with what `history --json` said and the root's sums before any change.
//! Never change one: add the next.

mod common;

use common::{World, needs};

#[test]
fn the_state_folder_of_every_release_lists_shows_and_undoes_whole() {
    needs!("fuse", "jq");
    for entry in std::fs::read_dir(format!("{}/tests/state", common::REPOSITORY)).unwrap() {
        let layout = entry.unwrap().file_name().into_string().unwrap();
        World::new().sh(&format!(r#"
            mkdir moved; here=$(realpath moved)
            tar -C $REPOSITORY/tests/state/{layout} -c . | tar -C moved -x --transform "s|srv/fixture|${{here#/}}|"
            cd moved; export XDG_STATE_HOME=$here/state
            find . -name '*.json' -o -name history.jsonl | xargs sed -i "s|/srv/fixture|$here|g"

            sessionfs history --json root >now
            is "$(jq -n --slurpfile now now --slurpfile past history.jsonl '[$now, $past] | transpose | all(.[0] + .[1] == .[0])')" true
            sessionfs mount root $MNT; log=--tmp--/one-search/session.v4.jsonl
            has '^\{{"type":"web/brave' $MNT/history/$log/0001.jsonl; lacks step/start $MNT/rejected/$log/0001.jsonl
            sessionfs unmount $MNT

            for run in repair edit restore sed; do sessionfs undo root; done
            exits 2 sessionfs undo root; tree root | diff original.sha256 -
        "#));
    }
}
