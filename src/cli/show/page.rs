//! Prints the entries of a conversation as lines for people to read.

use std::io::{self, Write};

use anstyle::Style;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::agents::timeline::{Entry, Tone};
use crate::cli::columns::{self, NARROWEST_TEXT, clip};
use crate::cli::findings::{BOLD, DIM, ERROR, WARNING};
use crate::printable::Printable;

const LABEL_WIDTH: usize = 9;
const LONGEST_LABEL: usize = 24;
/// A text's size is shown if it has at least this many bytes.
const LARGE: usize = 32 << 10;

pub struct Page {
    out: io::BufWriter<anstream::Stdout>,
    /// Lines are cut to this width. It is `None` if whole texts are shown.
    width: Option<usize>,
    /// This is the width of the columns for line numbers and seqs.
    digits: usize,
    zone: TimeZone,
    date: Option<Date>,
}

impl Page {
    /// `largest` is the largest line number or seq.
    pub fn new(largest: u64, is_full: bool) -> Self {
        Self {
            out: io::BufWriter::new(anstream::stdout()),
            width: (!is_full).then(columns::line_width),
            digits: largest.to_string().len().max("line".len()),
            zone: TimeZone::system(),
            date: None,
        }
    }

    pub fn entry(&mut self, entry: &Entry) -> io::Result<()> {
        if entry.tone == Tone::Detail && self.width.is_some() {
            Ok(())
        } else {
            self.print(entry, self.width)
        }
    }

    /// Prints a problem. It is never cut short, because the fix comes at its end.
    pub fn problem(&mut self, entry: &Entry) -> io::Result<()> {
        self.print(entry, None)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn print(
        &mut self,
        Entry { at, tone, label, subject, text, .. }: &Entry,
        width: Option<usize>,
    ) -> io::Result<()> {
        let between = if subject.is_empty() || text.is_empty() { "" } else { ": " };
        let size = if text.len() >= LARGE {
            format!("[{}] ", columns::size(text.len() as u64))
        } else {
            String::new()
        };
        let text = &format!("{subject}{between}{text}");
        let time = columns::timestamp(at.time);
        let time = time.map(|time| time.to_zoned_datetime(self.zone.clone()));
        let digits = self.digits;
        if let Some(time) = time.as_ref().filter(|time| self.date.replace(time.date()) != Some(time.date())) {
            writeln!(
                self.out,
                "{DIM}{:>digits$} {:>digits$}  {}{DIM:#}",
                "line",
                "seq",
                time.strftime("%Y-%m-%d %Z")
            )?;
        }
        let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
        let place = format!(
            "{:>digits$} {:>digits$}  {:8}",
            number(Some(at.line).filter(|line| *line > 0)),
            number(at.seq),
            time.map(|time| time.strftime("%H:%M:%S").to_string()).unwrap_or_default(),
        );
        let label = format!("{:LABEL_WIDTH$}", clip(label, LONGEST_LABEL));
        let (label_style, style) = match tone {
            Tone::Speech => (BOLD, Style::new()),
            Tone::Plain => (Style::new(), Style::new()),
            Tone::Background | Tone::Detail => (DIM, DIM),
            Tone::Notice => (WARNING, Style::new()),
            Tone::Failure => (ERROR, Style::new()),
        };
        write!(self.out, "{DIM}{place}{DIM:#}  {label_style}{label}{label_style:#}  ")?;
        let indent = place.len() + label.chars().count() + 4;
        if !size.is_empty() {
            write!(self.out, "{WARNING}{size}{WARNING:#}")?;
        }
        if let Some(width) = width {
            let text = clip(text, width.saturating_sub(indent + size.len()).max(NARROWEST_TEXT));
            return writeln!(self.out, "{style}{text}{style:#}");
        }
        // Further lines are indented, so that no text from the log can pass for an entry.
        for (position, line) in text.trim_end().split('\n').enumerate() {
            let (indent, line) =
                (if position == 0 { 0 } else { indent }, line.trim_end().replace('\t', "    "));
            writeln!(self.out, "{:indent$}{style}{}{style:#}", "", Printable(line))?;
        }
        Ok(())
    }
}
