//! Asks the rules what is wrong with a working copy, and sorts the faults into stages that say which pass to run.

use std::io;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::agents::dsh::rules::DshRules;
use crate::agents::repair::Goal;
use crate::agents::{Checker, Flaw, Options, Problem, Rule};
use crate::rows::json::{MemberPath, PathSegment};
use crate::rows::spool::Spool;

/// These limits bound memory. Any further faults of a stage wait for the next round.
const MOST_FAULTS: usize = 1_500_000;
const MOST_PATHS: usize = 100_000;
/// At most this many problems are kept for the user to settle. Only a long queue of prompts gives more.
const MOST_CHOICES: usize = 32;

/// The stages of a repair, in the order in which they run. The structure of a log can be judged only once each row is
/// sound on its own, and what the model is sent only once the log opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Member,
    Structure,
    /// The fault lies between rows, and is corrected by giving up a member or a row.
    Relation,
    /// The log opens, but a provider would refuse a message that the model is sent.
    Content,
    /// The log opens, but a provider would refuse the order of its messages.
    Pairing,
    /// The log opens and its turns run, but DSH cannot work out its goal.
    Goal,
}

/// The part of a [`Problem`] that a pass needs. It is small, because a log may have a million of them.
#[derive(Clone, Debug)]
pub struct Fault {
    pub line: u64,
    pub other_line: Option<u64>,
    pub rule: Rule,
    pub flaw: Flaw,
    pub member: Rc<MemberPath>,
}

/// A cursor that hands out the faults of each row in turn. The faults must be ordered by line.
pub struct ByLine<'a> {
    rest: &'a [Fault],
    line: u64,
}

impl<'a> ByLine<'a> {
    pub fn new(faults: &'a [Fault]) -> Self {
        Self { rest: faults, line: 1 }
    }

    /// Returns the faults of the next row. The first call is for the row after the header.
    pub fn of_next_row(&mut self) -> &'a [Fault] {
        self.line += 1;
        self.rest = &self.rest[self.rest.iter().take_while(|fault| fault.line < self.line).count()..];
        &self.rest[..self.rest.iter().take_while(|fault| fault.line == self.line).count()]
    }
}

/// The settings by which a working copy is judged.
#[derive(Clone, Copy)]
pub struct Criteria<'a> {
    pub options: &'a Options,
    pub goal: Goal,
    /// This is where the log will be, for the rules that look at attachments and folders.
    pub path: Option<&'a std::path::Path>,
    /// If this is true, a problem also counts when only the release that wrote the log refuses it.
    pub includes_writer: bool,
}

impl<'a> Criteria<'a> {
    pub fn errors(options: &'a Options) -> Self {
        Self { options, goal: Goal::default(), path: None, includes_writer: false }
    }
}

/// The result of running the rules over a working copy.
#[derive(Default)]
pub struct Faults {
    /// These are the faults of the earliest stage that has any, ordered by line.
    pub list: Vec<Fault>,
    pub stage: Option<Stage>,
    /// This counts the faults for which the target release refuses the log.
    pub refusals: u64,
    pub has_seq_fault: bool,
    pub is_refused_by_writer: bool,
    /// This is the first of the most severe problems.
    pub worst: Option<Problem>,
    /// These are the problems that only the user can settle.
    pub choices: Vec<Problem>,
    /// This is the first refusal that a newer release may explain.
    pub from_newer_release: Option<Problem>,
    /// This is the number of seqs that the rows take.
    pub events: u64,
    paths: FxHashSet<Rc<MemberPath>>,
}

impl Faults {
    /// Runs the rules. If `rows` is `None`, only the header is judged.
    pub fn find(header: &[u8], rows: Option<&Spool>, criteria: Criteria<'_>) -> io::Result<Self> {
        let Criteria { options, path, .. } = criteria;
        let rules =
            path.map_or_else(|| DshRules::new(options, None), |path| DshRules::of_draft(options, path));
        let mut checker = Checker::with_rules(Box::new(rules), options);
        let (mut faults, mut problems) = (Self::default(), Vec::new());
        checker.row(header, &mut problems);
        if let Some(rows) = rows {
            let mut reader = rows.reader()?;
            while let Some(row) = reader.next_row()? {
                checker.row(row, &mut problems);
                problems.drain(..).for_each(|problem| faults.add(problem, criteria));
            }
            faults.events = checker.finish(&mut problems).events;
        }
        problems.into_iter().for_each(|problem| faults.add(problem, criteria));
        faults.list.sort_by_key(|fault| fault.line);
        Ok(faults)
    }

    /// Returns whether it is known how many seqs each row takes, which a faulty packed row leaves in doubt.
    pub fn is_countable(&self) -> bool {
        self.stage != Some(Stage::Member) || self.list.iter().all(|fault| fault.rule != Rule::Packed)
    }

    fn add(&mut self, problem: Problem, criteria: Criteria<'_>) {
        self.is_refused_by_writer |= problem.refused_by.writer;
        if criteria.goal.leaves_to_user(&problem) {
            let has_room = self.choices.len() < MOST_CHOICES || problem.stops_next_turn;
            return self.choices.extend(has_room.then_some(problem));
        }
        let is_wanted =
            criteria.goal.mends(&problem) || criteria.includes_writer && problem.refused_by.writer;
        // Bytes that are not UTF-8 belong to no particular member, and are replaced by a pass of their own.
        if !is_wanted || problem.rule == Rule::Utf8 {
            return;
        }
        self.refusals += u64::from(problem.refused_by.target);
        self.has_seq_fault |= problem.rule == Rule::Seq;
        if problem.is_from_newer_release && self.from_newer_release.is_none() {
            self.from_newer_release = Some(problem.clone());
        }
        if self.worst.as_ref().is_none_or(|worst| worst.severity() < problem.severity()) {
            self.worst = Some(problem.clone());
        }
        let stage = Some(stage_of(&problem));
        if self.stage.is_none() || stage < self.stage {
            (self.stage, self.list, self.paths) = (stage, Vec::new(), FxHashSet::default());
        }
        if stage == self.stage && self.list.len() < MOST_FAULTS && self.paths.len() < MOST_PATHS {
            let Problem { line, other_line, rule, flaw, member, .. } = problem;
            let member = self.paths.get(&member).cloned().unwrap_or_else(|| Rc::new(member));
            self.paths.insert(member.clone());
            self.list.push(Fault { line, other_line, rule, flaw, member });
        }
    }
}

fn stage_of(problem: &Problem) -> Stage {
    use Rule::*;
    let keys: Vec<&str> = problem
        .member
        .0
        .iter()
        .map(|step| if let PathSegment::Key(key) = step { key } else { "[]" })
        .collect();
    let is_in_reply = keys.iter().any(|key| ["content", "chunk", "stream"].contains(key));
    match (problem.rule, &keys[..]) {
        (Content | LoneSurrogate | Arguments | EmptyContent | Attachment, _) => Stage::Content,
        (UnpairedCall | NoSystemMessage, _) | (SystemUpdate, []) => Stage::Pairing,
        (SystemUpdate, _) => Stage::Content,
        (FrozenGoal, _) => Stage::Goal,
        _ if problem.flaw == Flaw::Unexpected => Stage::Member,
        (_, ["data", "turn" | "step"] | [.., "callId" | "toolCallId" | "compactionId"]) => Stage::Structure,
        (rule, [.., "id"]) if is_in_reply || rule == Packed => Stage::Structure,
        (_, ["surfaceOp", ..] | ["data", "shadowedRange" | "shadowedSeqs" | "messageSeqs", ..]) => {
            Stage::Structure
        }
        (Inbox, ["data", "target" | "inserted"]) => Stage::Member,
        (
            Seq | Turn | ToolCall | Surface | Reference | Compaction | Chunks | SystemPrompt | Inbox | Seed,
            _,
        ) => Stage::Structure,
        (Command | Retry | Dispatch | ImageOffload | Title, _) => Stage::Relation,
        (Stream, ["data", "message" | "usage", ..]) => Stage::Relation,
        _ => Stage::Member,
    }
}
