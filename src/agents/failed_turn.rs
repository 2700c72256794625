//! Says what kind of failure ended a turn, going by the error that the agent logged.
//!
//! Providers word their errors freely, so this is a guess. It errs on the side that loses least: an error that is not
//! clearly about size or content is only "refused", for which the first cure takes nothing from the model.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::{Problem, Rule};

/// How the last turn of a log failed.
#[derive(Clone, Debug)]
pub struct FailedTurn {
    /// This is a warning at the row that ends the turn, which has no message yet.
    pub problem: Problem,
    /// These are the error's own words, in quotes and safe to print.
    pub quoted: String,
    pub kind: FailureKind,
    /// This many turns in a row were refused, up to and including the last one.
    pub refusals: u64,
    /// Later rows have changed what the model is sent, or which model that is.
    pub is_outdated: bool,
    /// A warning about a fault in the log already gives this failure as its consequence.
    pub is_explained: bool,
    /// This names the provider and the model that the next turn would ask.
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The provider would not take the request, so the cause may be in the history.
    Refused(Objection),
    /// The agent itself failed, in the words that a fault against this rule gives.
    Fault(Rule),
    Key,
    Balance,
    /// The account is closed, has reached a limit, or may not be used from here.
    Account,
    /// The provider refuses something that is set in the agent, such as its address or the length of a reply.
    Setting,
    RateLimit,
    Network,
    /// The network failed, or else an image cannot be read, which DSH reports in the same way.
    Transport,
    Server,
    /// The agent or the provider does not have the model that was asked for.
    MissingModel,
    Unknown,
}

/// What the error of a refusal speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// The request has too many tokens, or is too large in a way that the error does not name.
    Size,
    /// The request has too many bytes, to which images add far more than they do to its tokens.
    Bytes,
    Content,
    Image,
    /// The error has the words that a fault against this rule gives.
    Fault(Rule),
    Other,
}

/// These words, in lower case, name a fault in a request. The first entry that matches decides, here and below.
const FAULTS_IN_REQUEST: &[(&str, Rule)] = &[
    ("unsupported_content", Rule::Content),
    ("tool calls need immediate results", Rule::UnpairedCall),
    ("tool result has no matching call", Rule::UnpairedCall),
    ("history ends with unresolved tools", Rule::UnpairedCall),
    ("duplicate tool call id", Rule::UnpairedCall),
    ("surrogate", Rule::LoneSurrogate),
    ("hex escape", Rule::LoneSurrogate),
    ("thinking block", Rule::EmptyContent),
];

/// These words name a fault that keeps the agent from making a request at all.
const FAULTS_BEFORE_REQUEST: &[(&str, Rule)] = &[
    ("directory does not exist", Rule::Cwd),
    ("{{cwd}}", Rule::Cwd),
    ("unsupported_reasoning_effort", Rule::ReasoningEffort),
    ("attachment", Rule::Attachment),
    ("non-json-serializable", Rule::ReadBack),
    ("is not a function", Rule::ReadBack),
    ("cannot read properties of", Rule::ReadBack),
    ("has no provider/model", Rule::ReadBack),
];

macro_rules! pattern {
    ($name:ident, $text:expr) => {
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?isx)", $text)).expect("the pattern is valid"));
    };
}

pattern!(
    KEY,
    r"^(auth|\w*credential\w*|account_sign_in_required|account_token_invalid)\s
    | api.?key | unauthori[sz]ed | authentication | invalid\s(access\s)?token\s*$"
);
pattern!(
    BALANCE,
    r"^(account_)?quota | \s(balance|billing|payment)([\s,:]|\.?$) | insufficient.(balance|quota|credit|fund) | quota.exceeded
    | 余额 | 欠费"
);
pattern!(
    ACCOUNT,
    r"usage\slimit | arrearage | (location|region|country)[\w\s,]{0,30}not\ssupported
    | \b(account|organi[sz]ation|subscription)\s[\w\s]{0,30}(disabled|suspended|deactivated|expired|good\sstanding)"
);
pattern!(
    SETTING,
    r"max_(completion_|output_)?tokens | \btemperature\b | \btop_p\b | reasoning.effort | budget_tokens
    | does\snot\ssupport\stools | invalid\sschema\sfor\sfunction"
);
pattern!(HISTORY, r"\b(context|input|prompt|messages?)\b");
pattern!(BYTES, r"\(413\) | \b(body|payload|entity|bytes)\b | request.too.large");
pattern!(RATE_LIMIT, r"rate.?limit | too\smany\srequests | per\sminute");
// One request has more tokens than the account may send in a minute, so no wait lets it through.
pattern!(ABOVE_RATE_LIMIT, r"request\stoo\slarge\sfor\s.{0,200}\stokens\sper\s(minute|min|day)");
pattern!(
    NETWORK,
    r"^(transport|\w*timeout|network|stream_closed) | econn | enotfound | etimedout | fetch\sfailed"
);
pattern!(TRANSPORT, r"transport");
pattern!(
    SERVER,
    r"^(server|(empty|malformed|invalid)_response) | overloaded | service\sunavailable | internal\sserver\serror"
);
pattern!(
    MISSING_MODEL,
    r"no_adapter | unknown.model | model.not.(found|exist) | no\ssuch\smodel | model\s\S+\s(does\snot\sexist|not\sfound)
    | ^(model_unsupported|client_upgrade_required)
    | (invalid|unsupported|not\sa\svalid)\smodel | supported\s(api\s)?model\snames"
);
pattern!(
    REFUSAL,
    r"invalid_request | unsupported_content | http_4(00|13|22) | bad\srequest | \(4(00|13|22)\)"
);
pattern!(
    SIZE,
    r"context.(window|length|size) | maximum\scontext | http_413 | \(413\) | 上下文 | (输入|请求).{0,8}(超|过长|过大)
    | (input|prompt)\slength | reduce\sthe\s(length|size|number\sof\stokens)
    | \b(tokens?|prompt|input|request|payload|body|entity|context|conversation|history)\s
      [\w\s(),]{0,40}(exceed|too\s(long|large|big)|over\sthe|larger\sthan|longer\sthan)
    | (exceed\w*|too\smany|max(imum)?)\s[\w\s,]{0,30}\b(tokens?|(input|request|prompt|body|payload)\s(size|length))\b"
);
pattern!(
    CONTENT,
    r"content\sexists\srisk | content.(filter|polic|management|moderation) | moderation | safety | inappropriate
    | \bsensitive | flagged | prohibited | usage\spolic | data_?inspection | 敏感 | 违规"
);
pattern!(IMAGE, r"image | \bvision | multi-?modal");
pattern!(TOKENS, r"token | context.window | \b(context|prompt)\b");
// The provider has ended its answer, and has given a reason.
pattern!(ENDED, r"finish_reason");
// A 404 may be about a part of the history, and not about the address.
pattern!(PART_NOT_FOUND, r"item\swith\sid | support\simage");
// DSH logs the status by itself only for DeepSeek. For other providers it logs the text of their client's error.
pattern!(STATUS, r#"(?:^ | \berror\s\( | \bstatus\s(?:code\s)? | "code\\*":\s*) ([45]\d\d)\b"#);
// That text is often JSON. Its key `message`, and any part of the conversation that it quotes, say nothing of the cause.
pattern!(NOT_OWN_WORDS, r#"["']message\\*["']\s*: | (,\s*\\*["']input\\*["']: | \binput_value=).*"#);

fn own_words(message: &str) -> Cow<'_, str> {
    NOT_OWN_WORDS.replace_all(message, " ")
}

/// Returns the status that a message states, unless that is a server's failure. A gateway gives such a status to the
/// refusals that it passes on, too.
fn stated_status(message: &str) -> Option<u64> {
    STATUS.captures(message)?.get(1)?.as_str().parse().ok().filter(|&status: &u64| status < 500)
}

/// Returns the rule and the words, as they are spelled here, of each fault that they name.
fn named_faults<'a>(words: &'a str, faults: &[(&str, Rule)]) -> Vec<(Rule, &'a str)> {
    let lower = words.to_ascii_lowercase();
    let named =
        |&(phrase, rule): &(&str, Rule)| Some((rule, words.get(lower.find(phrase)?..)?.get(..phrase.len())?));
    faults.iter().filter_map(named).collect()
}

/// Returns the phrases of an error by which its kind is told, for a report that may hold nothing else of it.
///
/// A pattern with a wildcard can match any words, such as a name. So a match is returned only if each of its words is
/// spelled in the pattern. Otherwise a fixed phrase that the same pattern matches stands for it.
pub fn telling_phrases(message: &str) -> Vec<String> {
    let words = &*own_words(message);
    let patterns: [(&Regex, &str); 19] = [
        (&KEY, "api key"),
        (&BALANCE, "insufficient balance"),
        (&ACCOUNT, "usage limit"),
        (&SETTING, "max_tokens"),
        (&HISTORY, "context"),
        (&BYTES, "bytes"),
        (&RATE_LIMIT, "rate limit"),
        (&ABOVE_RATE_LIMIT, "request too large for the tokens per minute"),
        (&NETWORK, "fetch failed"),
        (&SERVER, "overloaded"),
        (&MISSING_MODEL, "unknown model"),
        (&REFUSAL, "bad request"),
        (&SIZE, "too many tokens"),
        (&CONTENT, "moderation"),
        (&IMAGE, "image"),
        (&TOKENS, "token"),
        (&TRANSPORT, "transport"),
        (&ENDED, "finish_reason"),
        (&PART_NOT_FOUND, "item with id"),
    ];
    let phrase = |(pattern, stand_in): (&Regex, &str)| {
        let found = pattern.find(words)?.as_str();
        let is_spelled = |word: &str| pattern.as_str().contains(&word.to_lowercase());
        Some(if found.split(' ').all(is_spelled) { found } else { stand_in }.to_owned())
    };
    let faults =
        [FAULTS_IN_REQUEST, FAULTS_BEFORE_REQUEST].map(|faults| named_faults(words, faults)).concat();
    (patterns.into_iter().filter_map(phrase))
        .chain(faults.into_iter().map(|(_, phrase)| phrase.to_owned()))
        .chain(stated_status(words).map(|status| format!("status {status}")))
        .collect()
}

impl FailureKind {
    /// `status` is the HTTP status of the provider's answer, if the agent logged it apart from the message.
    pub fn of(code: &str, status: Option<u64>, message: &str) -> Self {
        let message = &*own_words(message);
        let stated = stated_status(message).filter(|_| status.is_none());
        // Without a status, DSH guesses these codes from any number in the error, such as the 429 in `messages.429`.
        let is_guessed = stated.is_some() && ["AUTH", "RATE_LIMIT", "SERVER"].contains(&code);
        let (status, words) =
            (status.or(stated), format!("{} {message}", if is_guessed { "" } else { code }));
        let speaks_of = |pattern: &Regex| pattern.is_match(&words);
        let named = |faults: &[(&str, Rule)]| named_faults(&words, faults).first().map(|&(rule, _)| rule);
        let is_refusal = matches!(status, Some(400 | 404 | 415 | 422 | 451)) || speaks_of(&REFUSAL);
        let is_from_provider = status.is_some() || is_refusal || code == "SERVER";
        // This comes first, because such an error quotes paths and names, which may have any words.
        if let Some(rule) = named(FAULTS_BEFORE_REQUEST).filter(|_| !is_from_provider) {
            return Self::Fault(rule);
        }
        match status {
            Some(401) => Self::Key,
            Some(402) => Self::Balance,
            Some(408) => Self::Network,
            Some(500..) if code == "CONTEXT_WINDOW_EXCEEDED" => Self::Refused(Objection::Size),
            Some(500..) => Self::Server,
            _ if speaks_of(&ABOVE_RATE_LIMIT) => Self::Refused(Objection::Size),
            _ if speaks_of(&BALANCE) => Self::Balance,
            Some(429) => Self::RateLimit,
            Some(413) => Self::Refused(Objection::Bytes),
            _ if speaks_of(&ACCOUNT) => Self::Account,
            _ if speaks_of(&RATE_LIMIT) => Self::RateLimit,
            _ if speaks_of(&MISSING_MODEL) => Self::MissingModel,
            _ if speaks_of(&CONTENT)
                && (status.is_some() || is_refusal || speaks_of(&ENDED) || code.contains("CONTENT")) =>
            {
                Self::Refused(Objection::Content)
            }
            Some(403) => Self::Key,
            _ if speaks_of(&KEY) => Self::Key,
            _ if speaks_of(&NETWORK) && speaks_of(&TRANSPORT) => Self::Transport,
            _ if speaks_of(&NETWORK) => Self::Network,
            _ if speaks_of(&SERVER) => Self::Server,
            Some(404 | 405) if !speaks_of(&PART_NOT_FOUND) => Self::Setting,
            _ if speaks_of(&SETTING) && !HISTORY.is_match(message) => Self::Setting,
            _ if speaks_of(&SIZE) && speaks_of(&BYTES) => Self::Refused(Objection::Bytes),
            // One image that is too large is not cured by a shorter history.
            _ if speaks_of(&SIZE) && speaks_of(&IMAGE) && !speaks_of(&TOKENS) => {
                Self::Refused(Objection::Image)
            }
            _ if speaks_of(&SIZE) => Self::Refused(Objection::Size),
            _ if is_refusal && speaks_of(&IMAGE) => Self::Refused(Objection::Image),
            _ if is_refusal => {
                Self::Refused(named(FAULTS_IN_REQUEST).map_or(Objection::Other, Objection::Fault))
            }
            _ => named(FAULTS_IN_REQUEST).map_or(Self::Unknown, Self::Fault),
        }
    }

    /// Returns the cause and the way out, if the failure has nothing to do with the history.
    pub fn outside_cause(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::Key => (
                "the provider did not accept the API key",
                "correct the key in the agent's settings, or sign in again",
            ),
            Self::Balance => ("the account has no balance or quota left", "top up the account"),
            Self::Account => {
                ("the provider does not serve this account", "look at the account with the provider")
            }
            Self::Setting => (
                "the provider did not accept a setting",
                "correct the address or the model's settings in the agent",
            ),
            Self::RateLimit => ("the provider limited the rate of requests", "wait, and try again"),
            Self::Network | Self::Transport => ("the network failed", "check the connection, and try again"),
            Self::Server => ("the provider's server failed", "try again later"),
            Self::MissingModel => ("the provider or the model is not available", "choose another model"),
            Self::Refused(_) | Self::Fault(_) | Self::Unknown => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::FailureKind::{self, *};
    use super::Objection::{Bytes, Content, Image, Other, Size};

    #[test]
    fn the_words_of_a_400_say_what_it_is_about() {
        for (message, kind) in [
            ("Input token exceed the limit", Refused(Size)),
            ("prompt is too long: 210000 tokens > 200000 maximum", Refused(Size)),
            ("Request body too large", Refused(Bytes)),
            ("Range of input length should be [1, 129024]", Refused(Size)),
            ("Please reduce the length of the messages", Refused(Size)),
            ("input length and `max_tokens` exceed context limit", Refused(Size)),
            ("unbalanced braces in mcp.billing.list", Refused(Other)),
            ("You have reached your specified API usage limits", Account),
            ("This organization has been disabled", Account),
            ("User location is not supported", Account),
            ("x is not a valid model ID", MissingModel),
            ("The input token count (9) exceeds the maximum number of tokens allowed (8).", Refused(Size)),
            ("call_id: string too long. Expected a string with maximum length 64", Refused(Other)),
            ("Invalid 'input[3].call_id': string too long", Refused(Other)),
            ("max_tokens: 256000 > 64000, which is the maximum allowed number of output tokens", Setting),
            ("Invalid assistant message: content or tool_calls must be set", Refused(Other)),
            ("Content Exists Risk", Refused(Content)),
            ("unknown variant `image_url`", Refused(Image)),
            ("Your credit balance is too low", Balance),
            ("API key not valid", Key),
            ("Model Not Exist", MissingModel),
        ] {
            assert_eq!(FailureKind::of("INVALID_REQUEST", Some(400), message), kind, "{message}");
            let phrases = super::telling_phrases(message).join(" … ");
            assert_eq!(FailureKind::of("INVALID_REQUEST", Some(400), &phrases), kind, "{phrases}");
        }
    }

    #[test]
    fn the_text_of_another_providers_client_is_read_for_its_status_and_its_own_words() {
        for (code, message, kind) in [
            ("INVALID_REQUEST", "413 status code (no body)", Refused(Bytes)),
            ("PI_AI_ERROR", "Acme API error (422): no", Refused(Other)),
            ("PI_AI_ERROR", r#"{"error":{"code": 402,"message":"use fewer max_tokens"}}"#, Balance),
            ("RATE_LIMIT", "400 messages.429.content: no", Refused(Other)),
            ("INVALID_REQUEST", r#"400 {"message":"max_tokens: 9 > 8, the maximum of tokens"}"#, Setting),
            ("INVALID_REQUEST", "400 [{'msg': 'no', 'input': 'my api key'}]", Refused(Other)),
            ("PI_AI_ERROR", "404 Item with id 'rs_1' not found", Refused(Other)),
            ("PI_AI_ERROR", "Provider finish_reason: content_filter", Refused(Content)),
            (
                "RATE_LIMIT",
                "429 Request too large for m-1 in org-7 on tokens per min: Limit 9",
                Refused(Size),
            ),
            ("RATE_LIMIT", "429 Rate limit reached for m-1 in org-7 on tokens per min: Limit 9", RateLimit),
            ("SERVER", "500 Cannot read properties of undefined", Server),
        ] {
            assert_eq!(FailureKind::of(code, None, message), kind, "{message}");
            let phrases = super::telling_phrases(message).join(" … ");
            assert_eq!(FailureKind::of(code, None, &phrases), kind, "{phrases}");
        }
    }

    #[test]
    fn a_failure_outside_the_history_is_no_refusal_whatever_its_words() {
        for (code, status, kind) in [
            ("AUTH", Some(401), Key),
            ("MISSING_CREDENTIAL", None, Key),
            ("QUOTA", Some(402), Balance),
            ("RATE_LIMIT", Some(429), RateLimit),
            ("INVALID_REQUEST", Some(404), Setting),
            ("SERVER", Some(502), Server),
            ("TRANSPORT", None, Transport),
            ("LLM_STREAM_IDLE_TIMEOUT", None, Network),
            ("NO_ADAPTER", None, MissingModel),
        ] {
            assert_eq!(
                FailureKind::of(code, status, "bad request: the request is too large"),
                kind,
                "{code}"
            );
        }
    }
}
