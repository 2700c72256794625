//! Extracts *needles* from a pattern. They are runs of characters such that every match contains at least one of
//! them.
//!
//! A needle must appear literally in the raw text of a log. So it has no character that JSON may escape, and none
//! that a timeline may put between two strings.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::agents::timeline::JOINERS;

/// These limits keep the filter fast. More needles would slow it down, and a longer needle would rule out no more
/// logs.
const MOST_NEEDLES: usize = 64;
const LONGEST: usize = 48;
const LARGEST_CLASS: usize = 10;

/// A needle, given as the characters that may stand at each of its positions.
pub type Needle = Vec<Vec<char>>;

/// Returns the needles of a pattern, or `None` if it can match without containing any.
pub fn of(pattern: &Hir) -> Option<Vec<Needle>> {
    match pattern.kind() {
        HirKind::Capture(group) => of(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => of(&repeated.sub),
        HirKind::Alternation(branches) => {
            let needles = branches.iter().map(of).collect::<Option<Vec<_>>>()?.concat();
            (needles.len() <= MOST_NEEDLES).then_some(needles)
        }
        HirKind::Concat(parts) => best_in(parts),
        HirKind::Literal(_) | HirKind::Class(_) => best_in(std::slice::from_ref(pattern)),
        HirKind::Empty | HirKind::Look(_) | HirKind::Repetition(_) => None,
    }
}

/// Returns the best needles for a sequence of patterns, which are those whose shortest needle is longest.
fn best_in(parts: &[Hir]) -> Option<Vec<Needle>> {
    // A position without characters marks the end of a run.
    let (mut positions, mut choices) = (Needle::new(), Vec::new());
    for part in parts {
        match part.kind() {
            HirKind::Literal(bytes) => {
                positions.extend(String::from_utf8_lossy(&bytes.0).chars().map(|character| vec![character]));
            }
            HirKind::Class(Class::Unicode(class)) => {
                let members = class.ranges().iter().flat_map(|range| range.start()..=range.end());
                positions.push(members.take(LARGEST_CLASS + 1).collect());
            }
            HirKind::Class(Class::Bytes(_)) => positions.push(Vec::new()),
            _ => {
                positions.push(Vec::new());
                choices.extend(of(part));
            }
        }
    }
    let ends_run = |members: &Vec<char>| {
        !(1..=LARGEST_CLASS).contains(&members.len()) || !members.iter().copied().all(is_verbatim)
    };
    // A timeline may put a space beside a joiner, so a needle must not start or end with a space.
    let is_solid = |members: &Vec<char>| !members.contains(&' ');
    choices.extend(positions.split(ends_run).filter_map(|run| {
        let run = &run[run.iter().position(is_solid)?..=run.iter().rposition(is_solid)?];
        Some(vec![run[..run.len().min(LONGEST)].to_vec()])
    }));
    let bytes = |needle: &Needle| needle.iter().map(|members| members[0].len_utf8()).sum::<usize>();
    choices.into_iter().max_by_key(|needles| needles.iter().map(bytes).min())
}

fn is_verbatim(character: char) -> bool {
    character >= ' '
        && !matches!(character, '"' | '\\' | '/' | char::REPLACEMENT_CHARACTER)
        && !JOINERS.contains(&character)
}

#[cfg(test)]
mod tests {
    fn needles(pattern: &str) -> Option<String> {
        let spell = |needle: &super::Needle| needle.iter().map(|members| members[0]).collect::<String>();
        Some(
            super::of(&regex_syntax::parse(pattern).unwrap())?
                .iter()
                .map(spell)
                .collect::<Vec<_>>()
                .join("|"),
        )
    }

    #[test]
    fn the_longest_run_that_every_match_has_is_taken() {
        for (pattern, expected) in [
            (r#"he said "the quince is ripe" twice"#, Some("the quince is ripe")),
            (r"(?i)ripe\s+quinces?", Some("QUINCE")),
            (r"a(quince|medlar)+b", Some("quince|medlar")),
            (r"file_path=ls: src/main\.rs ", Some("file_path")),
            (r"(quince)?x", Some("x")),
            (r"quince|\d+", None),
            (r" = ", None),
            (r"", None),
        ] {
            assert_eq!(needles(pattern).as_deref(), expected, "{pattern}");
        }
    }
}
