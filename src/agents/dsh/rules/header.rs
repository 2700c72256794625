//! Checks the header, which is a log's first row, and whether the header agrees with the log's path.

use std::ffi::OsStr;

use crate::agents::dsh::layout::Place;
use crate::agents::dsh::model::HeaderRow;
use crate::agents::dsh::model::formats::SEED_MARKER;
use crate::agents::dsh::names::{project_folder_of, session_folder_of};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Choice, Options, Platform, Problem, Readers, Release, Rule, SessionIdentity};
use crate::printable::Printable;
use crate::rows::json::Value;

const RETIRED_KEYS: [&str; 2] = ["sandboxMode", "approvalPolicy"];
pub const COUNT: &str = "a whole number, 0 or more";

/// What the header says about the rows that were inherited from a parent session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inherited {
    None,
    /// This many events are inherited. Formats 0 and 1 say so in `seedLength`.
    Count(u64),
    /// The rows before the last `session/end-seed` marker are inherited. This form is used from format 2 on.
    UpToMarker,
    /// The header is too broken to say.
    Unknown,
}

/// What the rules for the later rows need to know from the first row.
#[derive(Clone, Debug)]
pub struct FirstRow {
    pub header: Option<SessionIdentity>,
    /// The session's id as bytes, which preserve even an id that is not valid Unicode.
    pub id: Option<Vec<u8>>,
    /// The log's format, taken from the header or else from the file name.
    pub format: Option<u32>,
    pub is_format_disputed: bool,
    pub inherited: Inherited,
    pub has_parent: bool,
    /// Whether the header is missing, so that the first row is already an event.
    pub is_event: bool,
}

impl FirstRow {
    pub fn unreadable(place: Option<&Place>) -> Self {
        let format = place.map(|place| place.generation);
        Self {
            header: None,
            id: None,
            format,
            is_format_disputed: false,
            inherited: Inherited::Unknown,
            has_parent: true,
            is_event: false,
        }
    }

    pub fn read(row: Value<'_>, place: Option<&Place>, options: &Options, report: &mut RuleReport) -> Self {
        let target = options.target;
        let mut first_row = Self::unreadable(place);
        let header = HeaderRow::read(row);
        let HeaderRow {
            type_name: kind, version, id, created_at, cwd, parent, is_seeded, seed_length, ..
        } = header;
        if !kind.is("session") && !version.exists() {
            first_row.is_event = row.get("seq").exists() || row.get("seq0").exists();
            let problem = Problem::new(Rule::Header, report.line, "the first row is not a session header");
            report.add(
                problem.with_fix("put the header back as the first line; `sessionfs repair` can rebuild it"),
            );
            return first_row;
        }
        let stated = version.loose_count().and_then(|version| u32::try_from(version).ok());
        // If the version and the file name disagree, the header's other members show which of the two is wrong.
        let fits = |format: &u32| {
            is_seeded.exists() == SEED_MARKER.is_in(*format) && *format <= target.newest_format()
        };
        first_row.is_format_disputed =
            stated.zip(first_row.format).is_some_and(|(stated, named)| stated != named);
        first_row.format =
            stated.filter(fits).or(first_row.format.filter(fits)).or(stated).or(first_row.format);
        first_row.header = id.string().zip(first_row.format).map(|(id, format)| SessionIdentity {
            id,
            format,
            created_at: created_at.count(),
            delegated_by: parent.string().filter(|_| header.is_subagent()),
        });
        if let Some((place, stated)) = place.zip(stated) {
            check_generation(version, stated, first_row.format == Some(stated), place, report);
        }
        report.expect(Rule::Header, ReaderSet::ALL, stated.is_some(), version, "the number of the format");
        let Some(format) = first_row.format.filter(|&format| is_known(format, target, report)) else {
            return first_row;
        };

        report.read_as(format, target);
        report.expect(
            Rule::Header,
            ReaderSet::FROM_V3,
            version.count().is_some(),
            version,
            "the number of the format",
        );
        check_members(row, format, options, report);
        if let Some(place) = place {
            check_folders(id, cwd, place, options.platform, report);
        }
        first_row.id = id.bytes().map(Into::into);
        first_row.has_parent = parent.exists();
        first_row.inherited = match (SEED_MARKER.is_in(format), is_seeded.raw()) {
            (false, _) if !seed_length.exists() => Inherited::None,
            (false, _) => seed_length.count().map_or(Inherited::Unknown, Inherited::Count),
            (_, b"true") => Inherited::UpToMarker,
            (_, b"false") => Inherited::None,
            _ => Inherited::Unknown,
        };
        first_row
    }
}

/// Returns whether sessionfs has rules for this format. Reports a format that is too new for sessionfs or for the
/// target.
fn is_known(format: u32, target: Release, report: &mut RuleReport) -> bool {
    let newest = target.newest_format();
    if format > newest {
        let message = format!(
            "format {format} is newer than sessionfs knows (0 to {newest}), so only its JSON is checked; a newer release may have written it"
        );
        let problem = Problem::new(Rule::NewerFormat, report.line, message).with_fix("update sessionfs");
        report.add(Problem {
            refused_by: Readers { writer: false, target: target.format() < newest },
            is_from_newer_release: true,
            ..problem
        });
    } else if format > target.format() {
        let message =
            format!("the log has format {format}, and release {target} reads none after {}", target.format());
        let refused_by = Readers { writer: false, target: true };
        report.add(Problem { refused_by, ..Problem::new(Rule::NewerFormat, report.line, message) });
    }
    format <= newest
}

fn check_members(row: Value<'_>, format: u32, options: &Options, report: &mut RuleReport) {
    let header = HeaderRow::read_with(row, |member| {
        if RETIRED_KEYS.iter().any(|key| member.is(key)) {
            report.unexpected(Rule::HeaderPath, ReaderSet::ALL, member);
        } else {
            report.unexpected(Rule::Header, ReaderSet::FROM_V3, member);
        }
    });
    let HeaderRow { id, cwd, origin, is_seeded, seed_length, .. } = header;
    let mut expect = |holds, value, wanted| report.expect(Rule::Header, ReaderSet::ALL, holds, value, wanted);
    expect(header.type_name.is("session"), header.type_name, "\"session\"");
    expect(id.is_string(), id, "a string");
    for count in [header.created_at, header.delegation_depth] {
        expect(count.count().is_some(), count, COUNT);
    }
    for text in [header.parent, header.agent_preset] {
        expect(!text.exists() || text.is_string(), text, "a string");
    }

    if !SEED_MARKER.is_in(format) {
        expect(!seed_length.exists() || seed_length.count().is_some(), seed_length, COUNT);
        report.forbid(Rule::Header, ReaderSet::FROM_V3, row, "isSeeded");
    } else {
        expect(matches!(is_seeded.raw(), b"true" | b"false"), is_seeded, "true or false");
        report.forbid(Rule::Header, ReaderSet::ALL, row, "seedLength");
    }
    if options.target.newer_origins(format).any(|newer| origin.is(newer)) {
        report.mark_as_newer();
    }
    let is_known = !origin.exists() || origin.is("subagent");
    report.expect(Rule::Header, ReaderSet::ALL, is_known, origin, "\"subagent\" or left out");
    report.is_from_newer_release = false;
    check_cwd(cwd, options.platform, report);
}

fn check_cwd(cwd: Value<'_>, platform: Platform, report: &mut RuleReport) {
    let is_absolute = |platform: Platform| cwd.bytes().is_some_and(|cwd| platform.is_absolute(&cwd));
    if !cwd.exists() || is_absolute(platform) {
        return;
    }
    let (wanted, fix) = match is_absolute(Platform::Windows) {
        true => (
            "an absolute path on this system; to judge it as on Windows, pass --platform windows",
            "give the session a folder with `sessionfs move`; if the log goes back to Windows, pass --platform windows",
        ),
        false => ("an absolute path on this system", "give the session a folder with `sessionfs move`"),
    };
    let problem = report.problem_expecting(Rule::Header, ReaderSet::ALL, cwd, wanted);
    // A Windows path is no damage, so `repair` cannot choose a folder in its place.
    let choice = is_absolute(Platform::Windows).then(Choice::move_to_chosen_folder);
    report.add(problem.map(|problem| problem.with_fix(fix).with_choices(choice)));
}

fn check_generation(
    version: Value<'_>,
    stated: u32,
    is_believed: bool,
    place: &Place,
    report: &mut RuleReport,
) {
    if stated != place.generation {
        let name = if stated == 0 { "session.jsonl".to_owned() } else { format!("session.v{stated}.jsonl") };
        let text = format!(
            "is {stated}, but the file's name says {}; because of this, DSH lists no session at all",
            place.generation
        );
        let fix = match is_believed {
            true => format!("rename the log to {name}, keeping any .zstd, or run `sessionfs repair`"),
            false => format!("set version to {}", place.generation),
        };
        report.add(
            report
                .problem_at(Rule::HeaderPath, ReaderSet::ALL, version, text)
                .map(|problem| problem.with_fix(fix)),
        );
    }
}

fn check_folders(id: Value<'_>, cwd: Value<'_>, place: &Place, platform: Platform, report: &mut RuleReport) {
    let mut compare = |value: Value<'_>, is_same: bool, wanted: &str, found: &OsStr| {
        if !is_same {
            let found = Printable(found.as_encoded_bytes());
            let text = format!(
                "is {value}, which belongs in a folder ./{wanted}, but the log is in ./{found}; because \
                 of this, DSH lists no session at all"
            );
            let problem = report.problem_at(Rule::HeaderPath, ReaderSet::ALL, value, text);
            report.add(problem.map(|problem| problem.distinguished_by(Rule::HeaderPath)));
        }
    };
    if let Some(units) = id.units() {
        let wanted = session_folder_of(&units);
        compare(id, place.is_in_folder(&wanted, platform), &wanted, &place.folder);
    }
    if cwd.is_string() || !cwd.exists() {
        let wanted = project_folder_of(cwd.units().as_deref());
        compare(cwd, place.is_in_project(&wanted, platform), &wanted, &place.project);
    }
}
