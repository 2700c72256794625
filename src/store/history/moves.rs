//! Follows paths through moves, at a cost per move that does not grow with their number.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Goes back in time one move after the other, and tells where the things of that time are today.
#[derive(Default)]
pub struct Moves {
    /// By the path of that time. The longest that a path starts with decides; `None` if nothing was there.
    places: BTreeMap<PathBuf, Option<PathBuf>>,
}

impl Moves {
    /// `None` if `path` was vacant, since something was moved there later.
    pub fn now_at(&self, path: &Path) -> Option<PathBuf> {
        match path.ancestors().find_map(|above| self.places.get_key_value(above)) {
            Some((then, now)) => Some(rebased(path, then, now.as_ref()?)),
            None => Some(path.to_owned()),
        }
    }

    /// Goes to the time before `from` was moved to `to`.
    pub fn step_back(&mut self, from: &Path, to: &Path) {
        let now_at = self.now_at(to);
        let inside = self.take_below(to);
        self.take_below(from);
        self.places.insert(to.to_owned(), None);
        self.places.insert(from.to_owned(), now_at);
        self.places.extend(inside.into_iter().map(|(then, now)| (rebased(&then, to, from), now)));
    }

    fn take_below(&mut self, folder: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
        let from_there = self.places.range(folder.to_owned()..).map(|(path, _)| path);
        let below: Vec<_> = from_there.take_while(|path| path.starts_with(folder)).cloned().collect();
        below.iter().filter_map(|path| self.places.remove_entry(path)).collect()
    }
}

/// Where `path` is once `from`, which is that path or a folder above it, has become `to`.
pub fn rebased(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.components().chain(path.components().skip(from.components().count())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_followed_through_its_own_moves_and_those_of_its_folders() {
        let mut moves = Moves::default();
        for (from, to) in [("/a", "/b"), ("/b/x", "/c/x"), ("/b", "/d"), ("/e", "/a")].into_iter().rev() {
            moves.step_back(Path::new(from), Path::new(to));
        }
        let now_at = ["/a/x", "/a/y", "/e/x", "/ab", "/b/y"].map(|path| moves.now_at(Path::new(path)));
        let expected = [Some("/c/x"), Some("/d/y"), Some("/a/x"), Some("/ab"), None];
        assert_eq!(now_at, expected.map(|path| path.map(PathBuf::from)));
    }
}
