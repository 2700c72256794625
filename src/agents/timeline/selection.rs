//! Parses the `TURNS` argument of a command, which is `3`, `2-5`, `4-`, `last`, or several of those joined by commas.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// The turns that the user named, as ranges that have not yet been checked against a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection(Vec<(Bound, Bound)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Bound {
    Number(u64),
    Last,
}

impl Selection {
    /// Returns the selected turns of a log with `last` turns, as ascending ranges that do not touch. Fails if a
    /// selected turn does not exist.
    pub fn spans(&self, last: u64) -> Result<Vec<RangeInclusive<u64>>, String> {
        let number = |bound| match bound {
            _ if last == 0 => Err("it has no turn".to_owned()),
            Bound::Last => Ok(last),
            Bound::Number(number) if number <= last => Ok(number),
            Bound::Number(number) => Err(format!("it has no turn {number}: its last is turn {last}")),
        };
        let given = self.0.iter().map(|&(from, to)| Ok((number(from)?, number(to)?)));
        let mut given = given.collect::<Result<Vec<_>, String>>()?;
        given.sort_unstable();
        let mut spans: Vec<RangeInclusive<u64>> = Vec::new();
        for (from, to) in given {
            match spans.last_mut() {
                Some(span) if from <= span.end() + 1 => *span = *span.start()..=to.max(*span.end()),
                _ => spans.push(from..=to),
            }
        }
        Ok(spans)
    }
}

impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |text: &str| match text.trim() {
            word if word.eq_ignore_ascii_case("last") => Ok(Bound::Last),
            digits => match digits.parse().ok().filter(|_| !digits.starts_with('+')) {
                Some(0) => Err("turns count from 1".to_owned()),
                Some(number) => Ok(Bound::Number(number)),
                None => Err("expected turns such as 3, 2-5, 4-, last or 1,3-4".to_owned()),
            },
        };
        let span = |part: &str| {
            let (from, to) = match part.split_once(['-', '–']) {
                Some((from, to)) if to.trim().is_empty() => (bound(from)?, Bound::Last),
                Some((from, to)) => (bound(from)?, bound(to)?),
                None => (bound(part)?, bound(part)?),
            };
            if from > to {
                Err(format!("{from}-{to} runs backwards; write {to}-{from}"))
            } else {
                Ok((from, to))
            }
        };
        // A Chinese keyboard types the full-width comma, so that is accepted too.
        text.split([',', '，']).map(span).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Last => out.write_str("last"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(text: &str, last: u64) -> Result<Vec<RangeInclusive<u64>>, String> {
        text.parse::<Selection>()?.spans(last)
    }

    #[test]
    fn spans_are_sorted_and_joined() {
        assert_eq!(spans("last, 3,2-3，5-6,1", 9), Ok(vec![1..=3, 5..=6, 9..=9]));
        assert_eq!(spans("4-,2", 9), Ok(vec![2..=2, 4..=9]));
        assert_eq!(spans("9-last", 9), Ok(vec![9..=9]));
    }

    #[test]
    fn what_names_no_turn_is_refused() {
        for text in [
            "",
            "0",
            "-3",
            "5-2",
            "last-2",
            "1,,2",
            "1-2-3",
            "+1",
            "10",
            "10-",
            "2-10",
            "99999999999999999999",
        ] {
            assert!(spans(text, 9).is_err(), "{text}");
        }
        assert!(spans("last", 0).is_err());
    }
}
