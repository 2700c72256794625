//! Checks what the next turn takes from the log besides messages: the presets, `cwd`, reasoning effort and context
//! window.
//!
//! The last row of each kind decides. Each fault has several possible fixes, and the user must choose among them.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::super::event::CheckedEvent;
use super::super::report::{ReaderSet, RuleReport};
use super::super::surroundings::LogEnvironment;
use super::super::vocabulary::Release;
use super::attachments::ImageSupport;
use super::failure::{TurnFailure, shrinking_choices};
use super::{PendingProblem, TurnEffect};
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::SYSTEM_MESSAGES;
use crate::agents::dsh::model::tokens;
use crate::agents::{Choice, Platform, Problem, Remedy, Rule};
use crate::rows::json::Value;
use crate::rows::quote::{quote, sed_set};

/// The context window of DeepSeek's models, which is assumed if the log states no window.
const DEFAULT_WINDOW: u64 = 1_000_000;
const AGENT_PRESETS: [&str; 4] = ["standard", "minimal", "ptc", "cordis"];
/// An old name of an agent preset, which the upgrade renames to `ptc`.
const OLD_AGENT_PRESET: &str = "code";
const SANDBOX_MODES: [&str; 3] = ["read-only", "workspace-write", "danger-full-access"];
const EFFORTS: [&str; 4] = ["off", "low", "high", "max"];

/// The types of the rows that a permission preset writes, each with the member that holds its value.
const PERMISSION_ROWS: [(&str, &str); 3] =
    [("permission/preset", "preset"), ("sandbox/mode", "mode"), ("approval/policy", "policy")];
/// The values that each built-in preset writes into those rows. The safer preset comes first.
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

/// Returns the script that replaces an effort which DeepSeek's models lack, if `config` on this line has one.
pub fn effort_script(config: Value<'_>, line: u64) -> Option<String> {
    let is_known = EFFORTS.iter().any(|known| config.get("reasoningEffort").is(known));
    if is_known { None } else { sed_set(line, config, "reasoningEffort", "high") }
}

/// The latest value of each setting, or the problem with that value.
pub struct TurnSettings {
    format: u32,
    target: Release,
    agent_preset: Option<Problem>,
    auto_preset: Option<Problem>,
    sandbox_mode: Option<Problem>,
    /// For each type of permission row and each preset, the script that sets the last such row to the preset's value.
    permission_scripts: [[Option<String>; 2]; 3],
    effort: Option<Problem>,
    /// The header's `cwd`, with the problem to report if that folder is gone.
    cwd: Option<(String, Problem)>,
    no_cwd: Option<Problem>,
    changed_cwd: Option<String>,
    window: Option<u64>,
    /// The model of the last request.
    requested_model: Option<Model>,
    /// The model that the user has selected since the last request, if that is another model.
    selected_model: Option<Model>,
    /// DSH takes the effort from the last selection too, so this script changes that row with the request header.
    selected_effort_script: Option<String>,
    /// Whether the last request's context says that its model is sent updates, as the user's settings can make it.
    takes_updates: bool,

    /// The size in bytes of the tools, and of the system prompt if the request header holds it.
    header_bytes: u64,
}

impl TurnSettings {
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
            cwd: None,
            changed_cwd: None,
            window: None,
            requested_model: None,
            selected_model: None,
            selected_effort_script: None,
            takes_updates: false,

            header_bytes: 0,
        }
    }

    pub fn header(&mut self, row: Value<'_>, report: &RuleReport) {
        self.select_agent_preset(row, report);
        let cwd = row.get("cwd");
        self.no_cwd = (!cwd.exists() && !ReaderSet::FROM_V4.contains(self.target)).then(|| {
            let text = format!("is missing, and the default system prompt of {} needs it", self.target);
            let problem =
                report.warning_at(Rule::Cwd, cwd, text).with_choices([Choice::move_to_chosen_folder()]);
            problem.with_fix("give the session a folder with `sessionfs move`")
        });
        self.cwd = cwd.string().filter(|_| !report.is_refused_within(cwd)).map(|path| {
            let choices = [
                Choice::move_to_chosen_folder(),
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
                "is {cwd}, which is not a folder on this machine; DSH {} runs no turn without it{hint}",
                self.target
            );
            (path, report.warning_at(Rule::Cwd, cwd, text).with_choices(choices))
        });
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) {
        let data = event.data;
        match event.kind {
            EventKind::Setting => self.set_permission(event, report),
            EventKind::RequestHeader => self.request_header(data.get("header"), report),
            EventKind::RequestContext => {
                self.window = data.get("contextWindow").count().filter(|&tokens| tokens > 0);
                self.takes_updates = data.get("systemPromptUpdate").is("in-history");
            }
            EventKind::WorkingDirectory => self.changed_cwd = data.get("cwd").string(),
            _ if event.name == "agent-preset/selected" => self.select_agent_preset(data, report),
            _ if event.name == "model/selection" => {
                self.selected_model = Model::of(data);
                self.selected_effort_script = effort_script(data, report.line);
            }
            _ => {}
        }
    }

    fn select_agent_preset(&mut self, holder: Value<'_>, report: &RuleReport) {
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

    fn set_permission(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) {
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

    fn request_header(&mut self, header: Value<'_>, report: &RuleReport) {
        let [config, defaults] = header.pick(["config", "adapterDefaults"], |_| {});
        self.requested_model = Model::of(config);
        self.selected_model.take_if(|selected| Some(&*selected) == self.requested_model.as_ref());
        self.header_bytes = tokens::header_bytes(header);
        let effort = config.get("reasoningEffort");
        let is_unknown = effort.is_name()
            && !EFFORTS.iter().any(|known| effort.is(known))
            && !defaults.get("reasoningEffort").is_true()
            && config.get("provider").is("deepseek-official");
        self.effort = is_unknown.then(|| {
            let text = format!("is {effort}, but DeepSeek's models take only {}", EFFORTS.join(", "));
            let own_script = effort_script(config, report.line).filter(|_| !report.is_rewritten);
            let scripts = self.selected_effort_script.clone().into_iter().chain(own_script);
            let script = scripts.reduce(|all, next| format!("{all};{next}"));
            let choice = script.map(|script| Choice::sed("to use high", script));
            report.warning_at(Rule::ReasoningEffort, effort, text).with_choices(choice)
        });
    }

    fn model_of_next_turn(&self) -> Option<&Model> {
        self.selected_model.as_ref().or(self.requested_model.as_ref())
    }

    /// Names the model that the next turn would ask.
    pub fn next_model(&self) -> Option<String> {
        let Model { provider, name } = self.model_of_next_turn()?;
        Some(format!("the model {} of the provider {}", quote(name.as_bytes()), quote(provider.as_bytes())))
    }

    /// Returns whether the last request included the images, and whether the next request will.
    pub fn sending(&self, failure: Option<&TurnFailure>) -> ImageSupport {
        let is_sent_images = |model: &Model| {
            self.target.sends_images_to(&model.name).filter(|_| model.provider == "deepseek-official")
        };
        // The user's settings can enable images for any model. So the model's name counts for less than an error
        // that a faulty image causes.
        let last = match failure.is_some_and(TurnFailure::may_come_from_attachment) {
            true => Some(true),
            false => self.requested_model.as_ref().and_then(is_sent_images),
        };
        ImageSupport { last, next: self.selected_model.as_ref().map_or(last, is_sent_images) }
    }

    /// Returns whether the next request will hold the system and developer messages from the middle of the history.
    pub fn sends_updates(&self) -> bool {
        let model = self.model_of_next_turn();
        model.filter(|model| model.provider.starts_with("deepseek")).is_some_and(|model| {
            self.target.update_models().contains(&model.name)
                || self.takes_updates && self.selected_model.is_none()
        })
    }

    /// Reports a working directory that is gone, and adds the folders that it looks for to `consulted`. Releases
    /// before format 4 do not need the folder.
    pub fn missing_cwd(
        &mut self,
        surroundings: &LogEnvironment,
        consulted: &mut Vec<PathBuf>,
    ) -> Option<PendingProblem> {
        let (path, problem) = self.cwd.take().filter(|_| ReaderSet::FROM_V4.contains(self.target))?;
        // If a changed working directory is gone, DSH falls back to the header's `cwd`.
        let mut folders = std::iter::once(path).chain(self.changed_cwd.take());
        let are_gone = folders.all(|folder| {
            consulted.push(PathBuf::from(&folder));
            is_gone(&folder)
        });
        are_gone.then(|| PendingProblem {
            problem: Problem { is_outside_log: true, ..problem },
            effect: if surroundings.is_in_use() { TurnEffect::Fails } else { TurnEffect::MayFail },
        })
    }

    /// Reports the faults in the settings, and returns the request's estimated tokens. `bytes` is the size of the
    /// messages, and `saved_by_trim` is what `trim` would take out of those after the last reply.
    pub fn finish(
        self,
        bytes: u64,
        saved_by_trim: u64,
        failure: Option<&TurnFailure>,
        findings: &mut Vec<PendingProblem>,
    ) -> u64 {
        let tokens = tokens::of_bytes(bytes + self.header_bytes);
        let overflow = self.overflow(tokens, tokens::of_bytes(saved_by_trim), failure);
        let choices = self.permission_choices();
        // Older releases do not know the `auto` preset.
        let is_strict = ReaderSet::FROM_V4.contains(self.target);
        let auto_preset = self.auto_preset.filter(|_| is_strict).map(|problem| problem.with_choices(choices));
        findings
            .extend(self.sandbox_mode.map(|problem| PendingProblem { problem, effect: TurnEffect::Fails }));
        let problems = [self.agent_preset, auto_preset, self.effort, self.no_cwd, overflow];
        findings.extend(
            problems
                .into_iter()
                .flatten()
                .map(|problem| PendingProblem { problem, effect: TurnEffect::MayFail }),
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

    fn overflow(&self, tokens: u64, saved_by_trim: u64, failure: Option<&TurnFailure>) -> Option<Problem> {
        let overflow = failure.filter(|failure| failure.is_overflow());
        let stated = overflow.and_then(|failure| failure.stated_window);
        let window = stated.into_iter().chain(self.window).min().unwrap_or(DEFAULT_WINDOW);
        // Providers count the reply towards the window too. DSH normally compacts early enough for that, so room is
        // reserved only if the last turn overflowed.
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
            problem.with_choices(shrinking_choices(tokens, saved_by_trim, room))
        })
    }
}

/// Whether the folder is missing. A folder that sessionfs may not look into can still exist for DSH.
fn is_gone(path: &str) -> bool {
    match crate::sys::fs::metadata(path) {
        Ok(metadata) => !metadata.is_dir(),
        Err(error) => error.kind() != ErrorKind::PermissionDenied,
    }
}

/// Returns a script that sets this member of the current row to another string.
fn set_member(object: Value<'_>, key: &str, value: &str, report: &RuleReport) -> Option<String> {
    sed_set(report.line, object, key, value).filter(|_| !report.is_rewritten)
}
