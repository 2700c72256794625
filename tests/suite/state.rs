//! State folders as released versions wrote them. Each folder in `tests/state` is named after its layout, and
//! after the release if that added fields or files to an earlier layout. It holds a root (`root`) or a whole home
//! (`dsh`) and its state folder, made in `/srv/fixture`, with what `history --json` said and the sums of the root or
//! home before any change. Never change one: add the next.

use crate::common::{World, needs};

#[test]
fn the_state_folder_of_every_release_lists_shows_and_undoes_whole() {
    needs!("fuse", "jq", "zstd");
    for entry in std::fs::read_dir(format!("{}/tests/state", crate::common::REPOSITORY)).unwrap() {
        let fixture = entry.unwrap().file_name().into_string().unwrap();
        World::new()
            .set("FIXTURE", fixture)
            .run("state/parts/the_state_folder_of_every_release_lists_shows_and_undoes_whole.sh");
    }
}
