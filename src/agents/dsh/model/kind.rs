//! The types of events that sessionfs looks into.

use super::formats::{CHUNK_ROWS, LEGACY_FORMS, SYSTEM_MESSAGES, TOOL_CHANGES};

macro_rules! kinds {
    ($($variant:ident $($name:literal)|+,)*) => {
        /// The type of an event. Types that a release has renamed share one kind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum EventKind {
            $($variant,)*
            /// A type whose rows mean nothing to the other rows.
            Other,
            /// A type that no release knows. Only the rules tell this from `Other`.
            Unknown,
        }

        impl EventKind {
            pub fn named(name: &str) -> Self {
                match name {
                    $($($name)|+ => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

kinds! {
    TurnStart "turn/start",
    TurnEnd "turn/end",
    StepStart "step/start",
    StepEnd "step/end",
    SystemMessage "system/message",
    DeveloperMessage "developer/message",
    UserMessage "user/message",
    AssistantMessage "assistant/message",
    AssistantAttempt "assistant/attempt",
    AssistantChunk "assistant/chunk",
    Packed "text-chunks" | "reasoning-chunks" | "tool-call-chunks",
    ToolCall "tool/call",
    ToolResult "tool/result",
    DispatchStart "tool/ptc-dispatch-start" | "tool/code-dispatch-start",
    Dispatch "tool/ptc-dispatch" | "tool/code-dispatch",
    RequestHeader "request/header",
    RequestContext "request/context",
    Retry "llm/retry",
    RetryStarted "llm/retry-started",
    CommandRun "command/run",
    CommandDone "command/done",
    CompactionStart "compaction/start" | "compact/start",
    CompactionSummary "compaction/summary" | "compact/summary",
    CompactionEnd "compaction/end" | "compact/end",
    CompactionPrune "compaction/prune" | "compact/prune",
    Title "session/title",
    TitleRequest "session/title-llm-request",
    EndSeed "session/end-seed",
    Inbox "agent/inbox/spliced",
    ImageOffload "image/offload",
    Delivery "session-log-deepseek/delivery-accepted",
    Catalog "subagent/catalog",
    Descriptor "subagent/descriptor",
    ModelPolicy "subagent/model-selection-policy",
    TeamMessage "team/message/queued",
    Todos "todo/write",
    PlanMode "plan/mode",
    WorkingDirectory "working-directory/change",
    Setting "permission/preset" | "sandbox/mode" | "approval/policy",
    Steering "steering/message",
}

impl EventKind {
    /// Whether a row of this kind is a message, which the model is sent for as long as it is on the surface.
    pub fn is_message(self) -> bool {
        use EventKind::*;
        matches!(
            self,
            SystemMessage | DeveloperMessage | UserMessage | Steering | AssistantMessage | ToolResult
        )
    }

    /// Whether logs of this format have such rows. In any other format, the type is no more than a plugin's.
    pub fn exists_in(self, format: u32) -> bool {
        match self {
            Self::Packed | Self::AssistantChunk => CHUNK_ROWS.is_in(format),
            Self::Steering => LEGACY_FORMS.is_in(format),
            Self::AssistantAttempt => !CHUNK_ROWS.is_in(format),
            Self::SystemMessage => SYSTEM_MESSAGES.is_in(format),
            Self::DeveloperMessage => TOOL_CHANGES.is_in(format),
            _ => true,
        }
    }
}
