//! Works out where a path from the past is today, after later moves. The cost of each move does not grow with the
//! number of moves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A map from the paths of some earlier time to today's paths. It is built by stepping back through the moves,
/// newest first.
#[derive(Default)]
pub struct Moves {
    /// The keys are paths of the earlier time, and the longest key that a path starts with applies. The value is
    /// `None` if nothing was there at that time.
    places: BTreeMap<PathBuf, Option<PathBuf>>,
}

impl Moves {
    /// Returns where `path` is today. Returns `None` if nothing was at `path`, because something was moved there
    /// later.
    pub fn now_at(&self, path: &Path) -> Option<PathBuf> {
        match path.ancestors().find_map(|above| self.places.get_key_value(above)) {
            Some((then, now)) => Some(rebased(path, then, now.as_ref()?)),
            None => Some(path.to_owned()),
        }
    }

    /// Steps back to the time before `from` was moved to `to`.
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

/// Returns the new path of `path` after `from` has been moved to `to`. `from` is `path` itself or a folder above
/// it.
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
