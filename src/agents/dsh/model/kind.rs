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
            pub fn named(name: impl AsRef<[u8]>) -> Self {
                match name.as_ref() {
                    $($($name)|+ => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

kinds! {
    TurnStart b"turn/start",
    TurnEnd b"turn/end",
    StepStart b"step/start",
    StepEnd b"step/end",
    SystemMessage b"system/message",
    DeveloperMessage b"developer/message",
    UserMessage b"user/message",
    AssistantMessage b"assistant/message",
    AssistantAttempt b"assistant/attempt",
    AssistantChunk b"assistant/chunk",
    Packed b"text-chunks" | b"reasoning-chunks" | b"tool-call-chunks",
    ToolCall b"tool/call",
    ToolResult b"tool/result",
    DispatchStart b"tool/ptc-dispatch-start" | b"tool/code-dispatch-start",
    Dispatch b"tool/ptc-dispatch" | b"tool/code-dispatch",
    RequestHeader b"request/header",
    RequestContext b"request/context",
    Retry b"llm/retry",
    RetryStarted b"llm/retry-started",
    CommandRun b"command/run",
    CommandDone b"command/done",
    CompactionStart b"compaction/start" | b"compact/start",
    CompactionSummary b"compaction/summary" | b"compact/summary",
    CompactionEnd b"compaction/end" | b"compact/end",
    CompactionPrune b"compaction/prune" | b"compact/prune",
    Title b"session/title",
    TitleRequest b"session/title-llm-request",
    EndSeed b"session/end-seed",
    Inbox b"agent/inbox/spliced",
    ImageOffload b"image/offload",
    Delivery b"session-log-deepseek/delivery-accepted",
    Catalog b"subagent/catalog",
    Descriptor b"subagent/descriptor",
    ModelPolicy b"subagent/model-selection-policy",
    TeamMessage b"team/message/queued",
    Todos b"todo/write",
    PlanMode b"plan/mode",
    WorkingDirectory b"working-directory/change",
    Setting b"permission/preset" | b"sandbox/mode" | b"approval/policy",
    Steering b"steering/message",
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
