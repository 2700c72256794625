//! The `hide` command, which keeps turns from the model and leaves them in the log.

use std::path::PathBuf;

use super::changes::{ChangeFlags, ChangeReport};
use super::{Global, Outcome, Status, locate};
use crate::agents::edit::Hidden;
use crate::agents::timeline::Selection;
use crate::store::history::Action;

/// Keep turns from the model, and leave them in the log
///
/// It only appends: a short note takes the place of those turns in what the model is sent.
/// `sessionfs show --turns SESSION` lists the turns.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sessionfs hide quince 7\n  sessionfs hide quince --fit 500k")]
pub struct HideArgs {
    /// An id, a part of a title, or a path
    session: PathBuf,
    /// Such as 3, 2-5, 4-, last or 1,3-4
    #[arg(required_unless_present = "fit", conflicts_with = "fit")]
    turns: Option<Selection>,
    /// Hide the oldest turns, until the model is sent at most about so many tokens, such as 500k
    #[arg(long, value_name = "TOKENS", value_parser = tokens)]
    fit: Option<u64>,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &HideArgs) -> Outcome {
    args.flags.recover(global);
    let located = [locate::log(global, &args.session)?];
    // `hide` reads the log only once, so the smallest cache is enough.
    let store = args.flags.store_with_cache(global, &located, 0);
    let (run, log) = (args.flags.run(&store, Action::Hide), store.open(&located[0].path)?);
    let hidden = args.turns.clone().map_or(Hidden::ToFit(args.fit.unwrap_or(u64::MAX)), Hidden::Turns);
    let mut report = ChangeReport::new(&run, global, &located);
    report.add(&log.path, &run.edit(&log, |editor| editor.hide(run.store, &log, &hidden))?);
    report.finish();
    Ok(Status::Fine)
}

fn tokens(text: &str) -> Result<u64, String> {
    let text = text.trim().replace([',', '_'], "").to_ascii_lowercase();
    let unit =
        [("k", 1000), ("m", 1_000_000), ("", 1)].into_iter().find(|(suffix, _)| text.ends_with(suffix));
    let number =
        unit.and_then(|(suffix, factor)| text.strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(factor));
    number
        .filter(|&tokens| tokens > 0)
        .ok_or_else(|| "expected a number of tokens such as 200000 or 200k".to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn tokens_have_decimal_units() {
        assert_eq!(
            ["1,048,576", "200K", "1m"].map(super::tokens),
            [Ok(1_048_576), Ok(200_000), Ok(1_000_000)]
        );
        assert!(
            ["", "0", "-1", "k", "1.5k", "99999999999999999m"]
                .iter()
                .all(|text| super::tokens(text).is_err())
        );
    }
}
