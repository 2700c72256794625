//! What the target release refuses in a working copy, and which pass mends each fault.

use std::io;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::agents::{Checker, Flaw, Options, Problem, Rule};
use crate::rows::json::{Path, Step};
use crate::rows::spool::Spool;

/// Further faults of a stage wait for the next round.
const MOST_FAULTS: usize = 1_500_000;
const MOST_PATHS: usize = 100_000;

/// Earlier stages go first: the structure can be judged only once each row is sound alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Member,
    Structure,
    /// Between rows, and mended by giving up a member or a row.
    Relation,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub line: u64,
    pub rule: Rule,
    pub flaw: Flaw,
    pub member: Rc<Path>,
}

#[derive(Default)]
pub struct Faults {
    /// Those of the earliest stage that has any, by line.
    pub list: Vec<Fault>,
    pub stage: Option<Stage>,
    /// Of all stages.
    pub count: u64,
    pub has_seq_fault: bool,
    pub first_error: Option<Problem>,
    /// How many seqs the rows take.
    pub events: u64,
    paths: FxHashSet<Rc<Path>>,
}

impl Faults {
    /// `rows` is `None` to judge the header alone.
    pub fn find(header: &[u8], rows: Option<&Spool>, options: &Options) -> io::Result<Self> {
        let mut checker = Checker::new(&crate::agents::dsh::Dsh, options, None);
        let (mut faults, mut problems) = (Self::default(), Vec::new());
        checker.row(header, &mut problems);
        if let Some(rows) = rows {
            let mut reader = rows.reader()?;
            while let Some(row) = reader.next_row()? {
                checker.row(row, &mut problems);
                problems.drain(..).for_each(|problem| faults.add(problem));
            }
            faults.events = checker.finish(&mut problems).events;
        }
        problems.into_iter().for_each(|problem| faults.add(problem));
        faults.list.sort_by_key(|fault| fault.line);
        Ok(faults)
    }

    /// Whether it is known how many seqs each row takes.
    pub fn is_countable(&self) -> bool {
        self.stage != Some(Stage::Member) || self.list.iter().all(|fault| fault.rule != Rule::Packed)
    }

    fn add(&mut self, problem: Problem) {
        if !problem.refused_by.target {
            return;
        }
        self.count += 1;
        self.has_seq_fault |= problem.rule == Rule::Seq;
        if self.first_error.is_none() {
            self.first_error = Some(problem.clone());
        }
        let stage = Some(stage_of(&problem));
        if self.stage.is_none() || stage < self.stage {
            (self.stage, self.list, self.paths) = (stage, Vec::new(), FxHashSet::default());
        }
        if stage == self.stage && self.list.len() < MOST_FAULTS && self.paths.len() < MOST_PATHS {
            let Problem { line, rule, flaw, member, .. } = problem;
            let member = self.paths.get(&member).cloned().unwrap_or_else(|| Rc::new(member));
            self.paths.insert(member.clone());
            self.list.push(Fault { line, rule, flaw, member });
        }
    }
}

fn stage_of(problem: &Problem) -> Stage {
    use Rule::*;
    let keys: Vec<&str> =
        problem.member.0.iter().map(|step| if let Step::Key(key) = step { key } else { "[]" }).collect();
    let is_in_reply = keys.iter().any(|key| ["content", "chunk", "stream"].contains(key));
    match (problem.rule, &keys[..]) {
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
