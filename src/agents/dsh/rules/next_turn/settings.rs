//! What the next turn takes from the log besides messages: presets, `cwd`, tools, effort and window.
//!
//! The last row of each kind decides. But for the tools, every way out is the user's choice.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::super::event::CheckedEvent;
use super::super::report::{ReaderSet, Report};
use super::super::surroundings::Surroundings;
use super::super::vocabulary::Release;
use super::attachments::Sending;
use super::failure::{Failure, shrinking_choices};
use super::{Effect, Finding};
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::SYSTEM_MESSAGES;
use crate::agents::dsh::model::tokens;
use crate::agents::{Choice, Platform, Problem, Remedy, Rule};
use crate::rows::json::Value;

/// That of DeepSeek's models, for a log that states none.
const DEFAULT_WINDOW: u64 = 1_000_000;
const AGENT_PRESETS: [&str; 4] = ["standard", "minimal", "ptc", "cordis"];
/// Upgrades rename it to `ptc`.
const OLD_AGENT_PRESET: &str = "code";
const SANDBOX_MODES: [&str; 3] = ["read-only", "workspace-write", "danger-full-access"];
const EFFORTS: [&str; 4] = ["off", "low", "high", "max"];

/// The rows that a permission preset writes, and the member of each.
const PERMISSION_ROWS: [(&str, &str); 3] =
    [("permission/preset", "preset"), ("sandbox/mode", "mode"), ("approval/policy", "policy")];
/// What the built-in presets write there, the safer first.
const PERMISSION_PRESETS: [[&str; 3]; 2] =
    [["workspace-write", "workspace-write", "ask"], ["danger-full-access", "danger-full-access", "never"]];

#[derive(PartialEq, Eq)]
struct Model {
    provider: String,
    name: String,
}

impl Model {
    fn of(config: Value<'_>) -> Option<Self> {
        Some(Self { provider: config.get("provider").string()?, name: config.get("model").string()? })
    }
}

pub struct Settings {
    format: u32,
    target: Release,
    agent_preset: Option<Problem>,
    auto_preset: Option<Problem>,
    sandbox_mode: Option<Problem>,
    /// By permission row and preset, the script that sets the last such row.
    permission_scripts: [[Option<String>; 2]; 3],
    effort: Option<Problem>,
    nameless_tools: Vec<Problem>,
    /// The header's `cwd`, and the problem should it be gone.
    cwd: Option<(String, Problem)>,
    no_cwd: Option<Problem>,
    changed_cwd: Option<String>,
    window: Option<u64>,
    /// The model of the last request, and one that the user has selected since.
    requested_model: Option<Model>,
    selected_model: Option<Model>,

    /// The size of the tools, and of a system prompt that is no message.
    header_bytes: u64,
}

impl Settings {
    pub fn new(format: u32, target: Release) -> Self {
        Self {
            format,
            target,
            agent_preset: None,
            auto_preset: None,
            sandbox_mode: None,
            no_cwd: None,
            permission_scripts: Default::default(),
            effort: None,
            nameless_tools: Vec::new(),
            cwd: None,
            changed_cwd: None,
            window: None,
            requested_model: None,
            selected_model: None,

            header_bytes: 0,
        }
    }

    pub fn header(&mut self, row: Value<'_>, report: &Report) {
        self.select_agent_preset(row, report);
        let cwd = row.get("cwd");
        let move_choice = || Choice::command("to go on in another folder, DIR", "move", ["DIR".to_owned()]);
        self.no_cwd = (!cwd.exists() && !ReaderSet::FROM_V4.contains(self.target)).then(|| {
            let text = format!("is missing, and the default system prompt of {} needs it", self.target);
            let problem = report.warning_at(Rule::Cwd, cwd, text).with_choices([move_choice()]);
            problem.with_fix("give the session a folder with `sessionfs move`")
        });
        self.cwd = cwd.string().filter(|_| !report.is_refused_within(cwd)).map(|path| {
            let choices = [
                move_choice(),
                Choice {
                    purpose: "to go on in an empty one".to_owned(),
                    remedy: Remedy::MakeFolder(path.clone()),
                },
            ];
            let is_from_posix = Platform::HOST == Platform::Windows && path.starts_with('/');
            let hint = if is_from_posix {
                "; if the log goes back to Linux or macOS, pass --platform posix"
            } else {
                ""
            };
            let text = format!(
                "is {cwd}, which is no folder on this machine; {} runs no turn without it{hint}",
                self.target
            );
            (path, report.warning_at(Rule::Cwd, cwd, text).with_choices(choices))
        });
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &Report) {
        let data = event.data;
        match event.kind {
            EventKind::Setting => self.set_permission(event, report),
            EventKind::RequestHeader => self.request_header(data.get("header"), report),
            EventKind::RequestContext => {
                self.window = data.get("contextWindow").count().filter(|&tokens| tokens > 0)
            }
            EventKind::WorkingDirectory => self.changed_cwd = data.get("cwd").string(),
            _ if event.name == "agent-preset/selected" => self.select_agent_preset(data, report),
            _ if event.name == "model/selection" => self.selected_model = Model::of(data),
            _ => {}
        }
    }

    fn select_agent_preset(&mut self, holder: Value<'_>, report: &Report) {
        let preset = holder.get("agentPreset");
        let is_built_in = AGENT_PRESETS.iter().any(|name| preset.is(name))
            || preset.is(OLD_AGENT_PRESET) && !SYSTEM_MESSAGES.is_in(self.format);
        self.agent_preset = (preset.is_string() && !is_built_in).then(|| {
            let text = format!("is {preset}, which is not built in; `dsh web` cannot go on if it is gone");
            let script = set_member(holder, "agentPreset", AGENT_PRESETS[0], report);
            let choice = script.map(|script| Choice::sed(format!("to use {}", AGENT_PRESETS[0]), script));
            report.warning_at(Rule::Preset, preset, text).with_choices(choice)
        });
    }

    fn set_permission(&mut self, event: &CheckedEvent<'_>, report: &Report) {
        let Some(row) = PERMISSION_ROWS.iter().position(|(name, _)| *name == event.name) else { return };
        let key = PERMISSION_ROWS[row].1;
        self.permission_scripts[row] =
            PERMISSION_PRESETS.map(|values| set_member(event.data, key, values[row], report));
        if row == 0 {
            let preset = event.data.get(key);
            let text = "is \"auto\", so the session resumes only with the auto-review plugin installed";
            self.auto_preset = preset.is("auto").then(|| report.warning_at(Rule::Preset, preset, text));
        } else if key == "mode" {
            let mode = event.data.get(key);
            let is_known = mode.is_nullish() || SANDBOX_MODES.iter().any(|known| mode.is(known));
            self.sandbox_mode = (!is_known).then(|| {
                let choice = |name| {
                    Some(Choice::sed(format!("to use {name}"), set_member(event.data, key, name, report)?))
                };
                let text = format!("is {mode}, but a turn runs only with {}", SANDBOX_MODES.join(", "));
                let problem = report.warning_at(Rule::Preset, mode, text).with_fix("choose one of those");
                problem.with_choices(SANDBOX_MODES.into_iter().filter_map(choice))
            });
        }
    }

    fn request_header(&mut self, header: Value<'_>, report: &Report) {
        let [config, defaults, tools] = header.pick(["config", "adapterDefaults", "tools"], |_| {});
        self.requested_model = Model::of(config);
        self.selected_model.take_if(|selected| Some(&*selected) == self.requested_model.as_ref());
        let compares_tools = ReaderSet::FROM_V4.contains(self.target);
        let is_nameless = |tool: &Value<'_>| {
            compares_tools && !tool.get("name").is_name() && !report.is_refused_within(*tool)
        };
        let text = "is a tool without a name, and the next turn fails as it announces which tools are gone";
        let problem = |tool| {
            report
                .warning_at(Rule::RequestHeader, tool, text)
                .with_fix("give it a name, or run `sessionfs repair`")
        };
        self.nameless_tools = tools.items().filter(is_nameless).map(problem).collect();
        self.header_bytes = tokens::header_bytes(header);
        let effort = config.get("reasoningEffort");
        let is_unknown = effort.is_name()
            && !EFFORTS.iter().any(|known| effort.is(known))
            && !defaults.get("reasoningEffort").is_true()
            && config.get("provider").is("deepseek-official");
        self.effort = is_unknown.then(|| {
            let text = format!("is {effort}, but DeepSeek's models take only {}", EFFORTS.join(", "));
            let script = set_member(config, "reasoningEffort", "high", report);
            let choice = script.map(|script| Choice::sed("to use high", script));
            report.warning_at(Rule::ReasoningEffort, effort, text).with_choices(choice)
        });
    }

    /// Whether the last request had the images, and whether the next one will.
    pub fn sending(&self, failure: Option<&Failure>) -> Sending {
        let is_sent_images = |model: &Model| {
            self.target.sends_images_to(&model.name).filter(|_| model.provider == "deepseek-official")
        };
        // The user's settings can give any model images, and then the error shows it.
        let last = match failure.is_some_and(Failure::names_attachment) {
            true => Some(true),
            false => self.requested_model.as_ref().and_then(is_sent_images),
        };
        Sending { last, next: self.selected_model.as_ref().map_or(last, is_sent_images) }
    }

    /// Adds the folders that it looks for to `consulted`. Releases before format 4 look for none.
    pub fn missing_cwd(
        &mut self,
        surroundings: &Surroundings,
        consulted: &mut Vec<PathBuf>,
    ) -> Option<Finding> {
        let (path, problem) = self.cwd.take().filter(|_| ReaderSet::FROM_V4.contains(self.target))?;
        // The harness falls back from a changed folder to the header's.
        let mut folders = std::iter::once(path).chain(self.changed_cwd.take());
        let are_gone = folders.all(|folder| {
            consulted.push(PathBuf::from(&folder));
            is_gone(&folder)
        });
        are_gone.then(|| Finding {
            problem: Problem { is_outside_log: true, ..problem },
            effect: if surroundings.is_in_use() { Effect::Fails } else { Effect::MayFail },
        })
    }

    /// `bytes` is the size of the messages. Returns the estimated tokens of the request.
    pub fn finish(self, bytes: u64, failure: Option<&Failure>, findings: &mut Vec<Finding>) -> u64 {
        let tokens = tokens::of_bytes(bytes + self.header_bytes);
        let overflow = self.overflow(tokens, failure);
        let choices = self.permission_choices();
        // Older releases do not know that preset.
        let is_strict = ReaderSet::FROM_V4.contains(self.target);
        let auto_preset = self.auto_preset.filter(|_| is_strict).map(|problem| problem.with_choices(choices));
        let fatal = self.sandbox_mode.into_iter().chain(self.nameless_tools);
        findings.extend(fatal.map(|problem| Finding { problem, effect: Effect::Fails }));
        let problems = [self.agent_preset, auto_preset, self.effort, self.no_cwd, overflow];
        findings.extend(
            problems.into_iter().flatten().map(|problem| Finding { problem, effect: Effect::MayFail }),
        );
        tokens
    }

    fn permission_choices(&self) -> Vec<Choice> {
        let choice = |(index, values): (usize, &[&str; 3])| {
            self.permission_scripts[0][index].as_ref()?;
            let scripts: Vec<_> =
                self.permission_scripts.iter().filter_map(|row| row[index].as_deref()).collect();
            Some(Choice::sed(format!("to use {}", values[0]), scripts.join(";")))
        };
        PERMISSION_PRESETS.iter().enumerate().filter_map(choice).collect()
    }

    fn overflow(&self, tokens: u64, failure: Option<&Failure>) -> Option<Problem> {
        let overflow = failure.filter(|failure| failure.is_overflow());
        let stated = overflow.and_then(|failure| failure.stated_window);
        let window = stated.into_iter().chain(self.window).min().unwrap_or(DEFAULT_WINDOW);
        // Providers count the reply too. The harness compacts in time for that, unless it has just failed to.
        let reserved = overflow
            .filter(|failure| !failure.is_outdated)
            .and_then(|failure| failure.stated_reply)
            .unwrap_or(0);
        let room = window.saturating_sub(reserved).max(window / 4);
        (tokens > room).then(|| {
            let and_reply = if tokens > window { "" } else { " with the reply" };
            let message = format!(
                "the model would be sent about {tokens} tokens, which{and_reply} is more than its window of {window}"
            );
            let problem = Problem::warning(Rule::ContextWindow, 1, message).distinguished_by(Rule::ContextWindow);
            problem.with_choices(shrinking_choices(room))
        })
    }
}

/// A folder that we may not look into can be there for the harness.
fn is_gone(path: &str) -> bool {
    match crate::sys::fs::metadata(path) {
        Ok(metadata) => !metadata.is_dir(),
        Err(error) => error.kind() != ErrorKind::PermissionDenied,
    }
}

/// A script that gives this member of the current row another string.
fn set_member(object: Value<'_>, key: &str, value: &str, report: &Report) -> Option<String> {
    let member = object.members().filter(|member| member.is(key)).last()?;
    report.sed(object.row(), member.span(), &format!("\"{key}\":\"{value}\""))
}
