//! State folders as released versions wrote them. Each `tests/state/N` holds a root and its state folder of
//! layout N, made in `/srv/fixture`, with what `history --json` said and the root's sums before any change.
//! Never change one: add the next.

use crate::common::{World, needs};

#[test]
fn the_state_folder_of_every_release_lists_shows_and_undoes_whole() {
    needs!("fuse", "jq");
    for entry in std::fs::read_dir(format!("{}/tests/state", crate::common::REPOSITORY)).unwrap() {
        let layout = entry.unwrap().file_name().into_string().unwrap();
        World::new()
            .set("LAYOUT", layout)
            .run("state/parts/the_state_folder_of_every_release_lists_shows_and_undoes_whole.sh");
    }
}
