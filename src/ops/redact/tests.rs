use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::finder::redacted;
use super::secrets::{BadList, Secrets};
use crate::rows::placeholders::PLACEHOLDER;

const SECRET: &str = "sk-live/9\"é🔑\\x7";

fn redact_with(list: &str, text: &str) -> String {
    let secrets = Secrets::parse(list.as_bytes()).unwrap();
    String::from_utf8(redacted(&secrets, text.as_bytes())).unwrap()
}

fn redact(text: &str) -> String {
    redact_with(SECRET, text)
}

fn packed(seq0: usize, index: u64, texts: &[impl serde::Serialize]) -> String {
    json!({"type": "text-chunks", "seq0": seq0, "data": {"turn": 1, "step": 1, "index": index, "texts": texts}})
        .to_string()
}

fn pieces(rows: &str, index: u64) -> Vec<String> {
    let rows = rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()["data"].take());
    let of_block = rows.filter(|data| data["index"] == index);
    of_block
        .flat_map(|mut data| serde_json::from_value::<Vec<String>>(data["texts"].take()).unwrap())
        .collect()
}

/// A JSON string in which the characters that `choices` picks are `\u` escapes.
fn spell(text: &str, choices: &[bool]) -> String {
    let spell = |(character, &is_escaped): (char, &bool)| match is_escaped {
        true => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
        false if matches!(character, '"' | '\\' | '/') => format!("\\{character}"),
        false => character.to_string(),
    };
    format!("\"{}\"", text.chars().zip(choices.iter().cycle()).map(spell).collect::<String>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_spelling_at_any_depth_goes_and_every_level_stays_json(
        before in "[a-z \"é]{0,6}", after in "[a-z \"\\\\é]{0,6}", depth in 1..4usize,
        choices in prop::collection::vec(any::<bool>(), 1..9),
    ) {
        let row = (0..depth).fold(format!("{before}{SECRET}{after}"), |text, _| format!("[{}]", spell(&text, &choices)));
        let inner = (0..depth).fold(redact(&row), |text, _| serde_json::from_str::<[String; 1]>(&text).unwrap()[0].clone());
        prop_assert_eq!(inner, format!("{before}{PLACEHOLDER}{after}"));
    }

    #[test]
    fn pieces_join_to_the_redacted_text_however_they_are_cut(
        lengths in prop::collection::vec(0..6usize, 1..9), per_row in 1..7usize, is_nested: bool,
    ) {
        let wrap = |text: String| if is_nested { json!({"command": text}).to_string() } else { text };
        let text: Vec<char> = wrap(format!("a {SECRET} b {SECRET}{SECRET}")).chars().collect();
        let (mut rest, mut cut) = (&text[..], Vec::new());
        for &length in lengths.iter().chain(&[1]).cycle() {
            let Some(piece) = rest.split_off(..length.min(rest.len())).filter(|_| cut.len() < 400) else { break };
            cut.push(String::from_iter(piece));
        }
        let rows = cut.chunks(per_row).enumerate().map(|(n, texts)| packed(10 * n, 0, texts) + "\n" + &packed(10 * n + 9, 1, &["other"]));
        let after = pieces(&redact(&rows.collect::<Vec<_>>().join("\n")), 0);
        prop_assert_eq!(after.len(), cut.len());
        prop_assert_eq!(after.concat(), wrap(format!("a {PLACEHOLDER} b {PLACEHOLDER}{PLACEHOLDER}")));
    }

    #[test]
    fn quoted_json_stays_json_when_a_number_goes(length in 1..30usize, is_pretty: bool, sign in "-?", end in "(7|\\.5)?") {
        let arguments = |number: Value| {
            let all = json!({"pin": number, "all": [number, "a", number, null, number, {}, number], "z": number});
            if is_pretty { format!("{all:#}") } else { all.to_string() }
        };
        let before = arguments(format!("{sign}482913{end}").parse().unwrap());
        let whole: String = serde_json::from_str(&redact_with("482913", &json!(before).to_string())).unwrap();
        prop_assert_eq!(&whole, &arguments(json!(0)).replace('0', "0E0"));
        let cut: Vec<_> = before.as_bytes().chunks(length).map(|piece| str::from_utf8(piece).unwrap()).collect();
        prop_assert_eq!(pieces(&redact_with("482913", &packed(0, 0, &cut)), 0).concat(), whole);
    }

    #[test]
    fn no_text_makes_it_panic(text in r#"(["\\:,\[\]{}u0d8é\n]|texts|"text":|-chunks\\|abab){0,40}"#) {
        prop_assert!(!redact_with("abab", &text).contains("abab"));
    }
}

#[test]
fn a_reply_longer_than_the_window_loses_every_secret() {
    for length in [7, 50_000] {
        let text: Vec<char> = format!("{SECRET} and\\ ").repeat(9000).chars().collect();
        let cut: Vec<String> = text.chunks(length).map(String::from_iter).collect();
        let after = pieces(&redact(&packed(0, 0, &cut)), 0).concat();
        assert!(after == format!("{PLACEHOLDER} and\\ ").repeat(9000));
    }
}

#[test]
fn a_number_in_prose_becomes_the_placeholder() {
    let prose =
        json!("PIN: 482913, or \"482913\", then, 482913, and [2024-482913-77] or 482913.").to_string();
    assert_eq!(redact_with("482913", &prose), prose.replace("482913", PLACEHOLDER));
}

#[test]
fn a_short_number_goes_from_content_and_stays_in_the_agents_own_counts() {
    let rows = |content: i64| {
        let dsh =
            json!({"type": "tool/code-dispatch", "seq": 4821, "data": {"arguments": {"pin": [content]}}});
        let plugin = json!({"type": "acme/note", "seq": 4821, "data": {"pin": -content}});
        let codex = json!({"ordinal": 4821, "payload": {"total_tokens": 4821, "invocation": {"arguments": {"pin": content}}}});
        format!(
            "{dsh}\n{plugin}\n{codex}\n{}",
            json!({"type": "turn/start", "seq": 4821, "data": {"turn": 4821}})
        )
    };
    assert_eq!(redact_with("4821", &rows(4821)).replace("0E0", "0"), rows(0));
}

#[test]
fn a_long_number_goes_with_its_sign_and_its_decimals() {
    assert_eq!(
        redact_with("1001234567\n-33.868821", "[-1001234567,-33.868821,10012345678]"),
        "[0E0,0E0,10012345678]"
    );
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    assert_eq!(redact_with("abcdef\ndefghi\ncdef", r#"["-abcdefghi-"]"#), r#"["-[REDACTED]-"]"#);
    assert_eq!(redact_with("abab", r#"{"ababab":1}"#), r#"{"[REDACTED]":1}"#);
}

#[test]
fn the_letter_of_an_escape_is_no_part_of_a_secret() {
    assert_eq!(redact_with("nabc", r#"["\nabc","\\nabc"]"#), r#"["\nabc","\\[REDACTED]"]"#);
}

#[test]
fn pieces_are_found_in_carriers_and_in_broken_or_pretty_rows() {
    let rows = |a: &str, b: &str, c: &str| [packed(0, 0, &["my ", a, b]), packed(3, 0, &[c, "!"])];
    let carried = |row: String| json!({"data": {"text": row}}).to_string();
    let pretty = |row: String| format!("{:#}", serde_json::from_str::<Value>(&row).unwrap());
    let forms: [&dyn Fn(String) -> String; 5] =
        [&carried, &|row| carried(carried(row)), &pretty, &|row| row.replacen('}', "", 1), &|row| {
            row.replacen('"', "", 1)
        }];
    for form in forms {
        let after = redact_with("forty-walnut", &rows("for", "ty-", "walnut").map(form).join("\n"));
        assert_eq!(after, rows(PLACEHOLDER, "", "").map(form).join("\n"));
    }
}

#[test]
fn a_packed_row_that_repeats_pieces_does_not_hide_a_secret() {
    let rows = [packed(0, 0, &["for", "ty-"]), packed(1, 0, &["ty-", "walnut"])].join("\n");
    assert_eq!(pieces(&redact_with("forty-walnut", &rows), 0), [PLACEHOLDER, "ty-", "", ""]);
}

#[test]
fn a_title_loses_the_start_of_a_secret_but_not_a_word_that_looks_like_it() {
    let title = |prompt: &str, title: &str| {
        let prompt = json!({"type": "user/message", "data": {"content": [{"type": "text", "text": prompt}]}});
        let rows = format!("{prompt}\n{}", json!({"type": "session/title", "data": {"title": title}}));
        let after = redact_with("forty walnut crates", &rows);
        serde_json::from_str::<Value>(after.lines().last().unwrap()).unwrap()["data"]["title"].take()
    };
    assert_eq!(
        title("My \"pass\"\n phrase is forty walnut crates", "My \"pass\" phrase is forty"),
        "My \"pass\" phrase is [REDACTED]"
    );
    assert_eq!(
        title(
            "RedactionPlan the quince harvest for forty walnut crates",
            "RedactionPlan the quince harvest for"
        ),
        "RedactionPlan the quince harvest for"
    );
    assert_eq!(title("mended by hand", "It is forty walnut"), "It is [REDACTED]");
    assert_eq!(
        redact_with("forty walnut crates", r#"  "title": "forty walnut","#),
        r#"  "title": "[REDACTED]","#
    );
}

#[test]
fn a_list_is_lines_of_text() {
    let refusal = |list: &[u8]| Secrets::parse(list).err();
    assert_eq!(
        redact_with("\u{FEFF}first \r\n\r\nsecond", r#""first second""#),
        r#""[REDACTED] [REDACTED]""#
    );
    assert_eq!(refusal(b"\n \n"), Some(BadList::Empty));
    assert_eq!(refusal(b"long enough\nab"), Some(BadList::TooShort(2)));
    assert_eq!(refusal(b"REDACT"), Some(BadList::InPlaceholder(1)));
    assert_eq!(refusal(b"s\0e\0c\0"), Some(BadList::NotText));
}

const KEY: &str = "sk-proj-Zq7~x?T4mW9>bV2nR8kL5dH3jF6sC1yP0aE?u~G";

/// Redacts `KEY` in a text that is stored as a JSON string, and returns the text.
fn without_key(text: &str) -> String {
    serde_json::from_str(&redact_with(KEY, &json!(text).to_string())).unwrap()
}

#[test]
fn what_a_marked_cut_left_goes_at_either_end() {
    for note in [
        "\n[sessionfs trimmed about 9 bytes here]\n",
        "…",
        "…12 tokens truncated…",
        "\n... (output truncated)\n",
    ] {
        for head in 9..KEY.len() {
            let tail = &KEY[KEY.len() - head..];
            assert_eq!(
                without_key(&format!("a {}{note}{tail} b", &KEY[..head])),
                format!("a {PLACEHOLDER}{note}{PLACEHOLDER} b")
            );
        }
    }
}

#[test]
fn a_long_fragment_goes_without_a_mark() {
    for part in [0..16, 11..30, 31..47] {
        assert_eq!(without_key(&format!("a {} b", &KEY[part])), format!("a {PLACEHOLDER} b"));
    }
    assert_eq!(without_key(&format!("{}done", &KEY[..40])), format!("{PLACEHOLDER}done"));
}

#[test]
fn another_key_and_the_public_prefix_stay() {
    let other = format!("{}ZZZZZZZZ", &KEY[..20]);
    for text in ["keys look like sk-proj-... or sk-proj-…", "sk-proj-", &other] {
        assert_eq!(without_key(text), text);
    }
    let row = packed(0, 0, &[&other[..18], &other[18..]]);
    assert_eq!(redact_with(KEY, &row), row);
}

#[test]
fn base64_goes_at_every_alignment_in_both_alphabets_and_however_it_is_wrapped() {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};

    for (secret, user) in
        [KEY, "hunter2", "pin4"].into_iter().flat_map(|it| [":", "a:", "ab:"].map(|user| (it, user)))
    {
        for alphabet in [STANDARD, URL_SAFE] {
            let before = user.to_owned() + &"-".repeat(30);
            let encoded = alphabet.encode(format!("{before}{secret}"));
            for (width, line_break) in [(999, ""), (8, "\n"), (44, "\r\n"), (64, "\n    ")] {
                let wrap = |text: &str| {
                    let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
                    lines.collect::<Vec<_>>().join(line_break)
                };
                let after = redact_with(secret, &json!(format!("Basic {} b", wrap(&encoded))).to_string());
                let after: String =
                    serde_json::from_str::<String>(&after).unwrap().split_whitespace().collect();
                let kept = &encoded[..before.len() * 8 / 6];
                assert_eq!(
                    after.replace('=', ""),
                    format!("Basic{kept}{PLACEHOLDER}b"),
                    "{secret} {user} {width}"
                );
            }
        }
    }
}

#[test]
fn percent_escapes_go_in_either_case_in_part_and_twice_over() {
    for spelled in
        ["p%40ss%2Fw%C3%B6rd%20x", "p%40ss%2fw%c3%b6rd+x", "p@ss%2Fwörd x", "%70%2540ss/wörd%2520x"]
    {
        let after = redact_with("p@ss/wörd x", &json!(format!("100% ?k%3D{spelled}%26")).to_string());
        assert_eq!(after, format!("\"100% ?k%3D{PLACEHOLDER}%26\""));
    }
}
