//! A row of any other log, by the member names that agent tools commonly use.

use crate::agents::timeline::text::{call, content, plain};
use crate::agents::timeline::{Entry, Moment, Timeline, Tone};
use crate::rows::json::Value;

/// Any smaller number is taken for seconds: as milliseconds it would be before 1974.
const LEAST_MILLISECONDS: f64 = 1e11;

pub struct RowByRow;

impl Timeline for RowByRow {
    fn row(&mut self, line: u64, row: Value<'_>, out: &mut Vec<Entry>) {
        out.push(entry(line, row));
    }

    fn finish(self: Box<Self>, _: &mut Vec<Entry>) {}
}

fn entry(line: u64, row: Value) -> Entry {
    let time = row.pick(["timestamp", "time", "ts"], |_| {}).into_iter().find_map(milliseconds);
    let body =
        row.pick(["payload", "message"], |_| {}).into_iter().find(|body| body.is_object()).unwrap_or(row);
    let role = body.get("role");
    let label = [role, body.get("type"), row.get("type")].into_iter().find_map(Value::string);
    let said = body.pick(["content", "text", "message", "output", "summary"], |_| {}).map(content);
    let text = match body.pick(["name", "arguments"], |_| {}) {
        [name, arguments] if arguments.exists() => call(name, arguments),
        _ => said.into_iter().find(|text| !text.is_empty() && text != "null").unwrap_or_else(|| plain(body)),
    };
    let tone = if role.is("user") || role.is("assistant") { Tone::Speech } else { Tone::Plain };
    Moment { line, seq: None, time }.entry(tone, label.unwrap_or_else(|| "row".to_owned()), text)
}

fn milliseconds(time: Value) -> Option<i64> {
    match time.number() {
        Some(number) => Some((if number < LEAST_MILLISECONDS { 1000.0 * number } else { number }) as i64),
        None => Some(time.string()?.parse::<jiff::Timestamp>().ok()?.as_millisecond()),
    }
}
