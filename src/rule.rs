//! The rules that a log can break. Each has a stable name, which messages and JSON give, and a usual way out.

macro_rules! rules {
    ($($(#[$doc:meta])* $variant:ident $name:literal $fix:literal,)*) => {
        /// Each has a row in `docs/rules.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Rule {
            $($(#[$doc])* $variant,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The way out, where a problem has no better one of its own.
            pub fn fix(self) -> &'static str {
                match self {
                    $(Self::$variant => $fix,)*
                }
            }
        }
    };
}

rules! {
    /// The row is not JSON.
    Json "json" "make the row one JSON value on one line",
    /// Past one of our own limits.
    Limit "limit" "make the row or the log smaller",
    /// Invalid UTF-8: a warning, which a save may not add.
    Utf8 "utf8" "save the text as UTF-8",
    /// No usable header.
    Header "header" "correct the first line, or run `sessionfs repair`",
    /// The header stops the whole root from listing: it disagrees with the log's path or name, or has a retired key.
    HeaderPath "header-path" "move the log to where its header says, or correct the header; `sessionfs repair` does either",
    /// The format, or a payload, is newer than the target release or than any that we know.
    NewerFormat "newer-format" "use a newer release of DSH",
    /// What the old release that wrote the log cannot read: a warning, which a save may not add.
    OlderRelease "older-release" "write it as the other rows are; if no release before 0.1.2 must open the log, pass --harness 0.1.2rc1",
    Damaged "damaged" "run `sessionfs repair`, which keeps every row that can still be read",
    EventsDropped "events-dropped" "save the whole log, or pass --allow-drop",
    DuplicateId "duplicate-id" "move one of the two out of the root with `sessionfs quarantine`",
    /// A log name of the other compression than the root's.
    Compression "compression" "run `sessionfs repair`, which stores it as the root's other logs are",
    /// A log directly in a project folder.
    FlatFile "flat-file" "move it out of the root with `sessionfs quarantine`",
    /// A log that the harness does not see: a warning.
    StrayLog "stray-log" "to use it, move it to <project>/<id>/ under the name that DSH gives a log",
    /// A session nested in its root or beside it. `about` is the root.
    Misplaced "misplaced" "run `sessionfs repair`, which puts it in place",
    /// A cache of the harness contradicts the log: a warning, which any repair mends. `about` is the record.
    StaleCache "stale-cache" "run `sessionfs repair`, then restart DSH",
    /// The session has dropped out of its workspace in `dsh web`: a warning.
    Workspace "workspace" "run `sessionfs repair --warnings`, then restart DSH",
    /// Turns that only another file in the session's folder has: a warning. `about` is that file.
    UnreadTurns "unread-turns" "run `sessionfs repair --warnings`, which makes a session of them",
    Unreadable "unreadable" "make the file readable, then check it again",
    HeaderFrame "header-frame" "run `sessionfs repair`, which compresses the first line on its own",
    SkippableFrame "skippable-frame" "run `sessionfs repair`, which compresses the log as DSH does",
    /// The last row lacks its newline.
    TornRow "torn-row" "run `sessionfs repair`, which ends the row",
    /// An unfinished last frame: a warning.
    TornTail "torn-tail" "none is needed: DSH keeps the whole rows and cuts off the rest",
    /// The members that every event has.
    Envelope "envelope" "give the row the fields type, seq, time and data, and move anything else into data",
    /// A row of stream pieces in format 0 or 1.
    Packed "packed-row" "restore the row's fields; it needs one gap in dt between every two pieces",
    Seq "seq" "put back the missing row or delete the repeated one; `sessionfs repair` renumbers rows and references",
    /// A member that names another row by its seq.
    Reference "reference" "refer to each row only once, by the number (seq) of an earlier row",
    UnknownType "unknown-type" "add \"ignorable\":true to the row",
    Message "message" "correct the field; `sessionfs repair` supplies missing ids and roles",
    RequestHeader "request-header" "correct the field, as another request/header row has it",
    /// The list of messages that the model sees.
    Surface "surface" "use \"surfaceOp\":\"append\", or replace a range of messages that the model is still sent, and list all of them",
    /// Turns and steps.
    Turn "turn" "correct the number, or add the missing start or end; `sessionfs repair` closes what was left open",
    ToolCall "tool-call" "give each call one id, one tool/call and one tool/result; `sessionfs repair` adds what is missing",
    Compaction "compaction" "keep start, summary, checkpoint and end under one compactionId, and name the exact span",
    Title "title" "give the row numbers (seq) of messages that the user wrote, or none for a title that the user set",
    Command "command" "pair each command/done with an earlier command/run of its own commandId",
    Retry "retry" "number the retries of one step from 1 under one retryId",
    /// Tool calls made by a program.
    Dispatch "dispatch" "pair each dispatch with one start that has the same ids, name and arguments",
    Inbox "inbox" "make start and removedCount fit the queue, and give each waiting message its own id",
    ImageOffload "image-offload" "name only images that the model is still sent",
    /// A value that the harness fails on while it derives the title, token counts and the like.
    Projection "projection" "give the field a value of the right type",
    /// A row about the session's goal does not follow from those before it: a warning, which any repair mends.
    FrozenGoal "frozen-goal" "run `sessionfs repair`, which gives the session its last goal back",
    /// Rows inherited from a parent session.
    Seed "seed" "make the header's isSeeded or seedLength agree with the inherited rows",
    Delivery "delivery" "set data.sessionId to the header's id, and data.throughSeq to the number (seq) of an earlier row",
    /// A parent's list of its subagents.
    Catalog "catalog" "list each child once, with the createdAt, mode and label that its own log has",
    /// The closed shapes that an upgrade from format 2 or older demands.
    Payload "payload" "correct the field, or run `sessionfs repair`",
    SourceKind "source-kind" "write the source as {\"kind\":\"plugin\",\"plugin\":\"<old kind>\"}, or run `sessionfs repair`",
    BlockType "block-type" "replace the block with a text block that holds its content, or run `sessionfs repair`",
    DescriptorVersion "descriptor-version" "set data.version to 3",
    /// Which chunks a format 0 reply cites.
    Chunks "chunks" "list exactly the reply's chunks in sourceEventSeqs, or write [] to keep them as a separate attempt",
    /// A reply against the stream that it was assembled from.
    Stream "stream" "make the stream valid, with the blocks and usage that the message has, or run `sessionfs repair`",
    /// Where an upgrade puts the system prompt.
    SystemPrompt "system-prompt" "move the row into the next step, or run `sessionfs repair`",

    /// A block that the harness cannot send to the model.
    Content "content" "replace it with a text block, or run `sessionfs repair`",
    /// The model would be sent a call without its result, or a result without its call.
    UnpairedCall "unpaired-call" "keep each reply together with the results of its calls, or run `sessionfs repair`",
    NoSystemMessage "no-system-message" "run `sessionfs repair`, which puts an empty one first",
    /// A change of the system prompt or of the tools that DSH cannot send where it stands in the conversation.
    SystemUpdate "system-update" "put a prompt with some text between it and the replies around it, or run `sessionfs repair --warnings`",
    /// A member that DSH reads back from an earlier row as it prepares a turn is missing, or has the wrong type.
    ReadBack "read-back" "correct the field, or run `sessionfs repair --warnings`",
    /// Half of a surrogate pair in what the model is sent.
    LoneSurrogate "lone-surrogate" "replace that character's escape with \\ufffd, or run `sessionfs repair --warnings`",
    /// A call's arguments are not JSON.
    Arguments "arguments" "make them a JSON object in the reply, its stream and the tool/call, or run `sessionfs repair --warnings`",
    /// Empty reasoning, or an empty prompt.
    EmptyContent "empty-content" "give it a text, or run `sessionfs repair --warnings`",
    /// An image or file whose object is missing or does not match.
    Attachment "attachment" "restoring that file from a backup cures it; otherwise `sessionfs repair --warnings` puts a note in its place",
    ContextWindow "context-window" "send the model less, with `sessionfs hide --fit` or `sessionfs trim`; or use a model with a larger window",
    /// A permission or agent preset that may not be installed.
    Preset "preset" "install what provides the preset, or choose another",
    ReasoningEffort "reasoning-effort" "choose another effort",
    /// The session's folder is gone.
    Cwd "cwd" "bring the folder back, or give the session another with `sessionfs move`",
    /// A prompt that waits in the inbox, as after its turn was cut out.
    QueuedPrompt "queued-prompt" "none is needed if it should be sent; to remove a turn together with its prompt, use `sessionfs drop`",
    /// The provider refused the last turn, and no other problem explains that. After two refusals it is an error.
    Refused "refused" "send the model the conversation in another form, with `sessionfs flatten`",
    /// The last turn failed in another way, or the session has been changed since: a warning.
    LastTurn "last-turn" "try another turn, since the cause may be gone",

    /// A row that Codex leaves out.
    RolloutRow "rollout-row" "put the field back as Codex wrote it, or delete the row",
    /// The last row of a rollout has none.
    Ordinal "ordinal" "give the row the next ordinal",
    /// The rollout in which a fork or revert starts is missing, or its offsets have moved.
    ParentLink "parent-link" "put that file back as Codex wrote it, from a backup; or correct history_base in this one",
}

impl Rule {
    /// Whether a log with this error cannot be read well enough for any repair.
    pub fn is_beyond_repair(self) -> bool {
        matches!(self, Self::Limit | Self::NewerFormat | Self::Unreadable)
    }

    /// Whether one file with this error stops DSH from listing any session of its root.
    pub fn hides_all_sessions(self) -> bool {
        matches!(self, Self::HeaderPath | Self::DuplicateId | Self::Compression | Self::FlatFile)
    }

    /// Whether only the user can pick the way out, so that no repair takes one.
    pub fn is_users_choice(self) -> bool {
        use Rule::*;
        matches!(
            self,
            ContextWindow | Preset | ReasoningEffort | Cwd | QueuedPrompt | Refused | LastTurn | OlderRelease
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Rule;

    #[test]
    fn every_rule_is_documented() {
        for rule in Rule::ALL {
            assert!(
                include_str!("../docs/rules.md").contains(&format!("\n| `{}` |", rule.name())),
                "{rule:?}"
            );
        }
    }
}
