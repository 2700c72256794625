use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::de::IgnoredAny;

use super::scan::MAX_DEPTH;
use super::*;

fn with<T>(text: &str, look: impl FnOnce(Value<'_>) -> T) -> T {
    look(Scanner::default().scan(text.as_bytes()).unwrap().root())
}

fn rebuild(value: Value<'_>) -> serde_json::Value {
    let key = |member: &Member<'_>| String::from_utf8(member.key().into_owned()).unwrap();
    match value.kind() {
        Type::Array => value.items().map(rebuild).collect(),
        Type::Object => value.members().map(|member| (key(&member), rebuild(member.value))).collect(),
        Type::String => value.string().into(),
        _ => serde_json::from_slice(value.raw()).unwrap(),
    }
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let text = || prop::collection::vec(any::<char>(), 0..12).prop_map(String::from_iter);
    let leaf = prop_oneof![
        Just(serde_json::Value::Null),
        any::<bool>().prop_map(Into::into),
        any::<i64>().prop_map(Into::into),
        text().prop_map(Into::into),
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Into::into),
            prop::collection::vec((text(), inner), 0..6).prop_map(|members| members.into_iter().collect()),
        ]
    })
}

const TOKENS: &[&[u8]] = &[
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b":",
    b"\"",
    b"\"a\"",
    b"\"a\":",
    b"\\",
    b"\\u",
    b"d800",
    b"\\udc00",
    b"\\n",
    b"0",
    b"12",
    b"-",
    b"+",
    b".",
    b"e",
    b"E",
    b"true",
    b"nul",
    b"null",
    b" ",
    b"\t",
    b"\r",
    b"\x0c",
    b"\0",
    b"\x1f",
    b"\x7f",
    b"\xff",
    b"\xc3\xa9",
    b"/",
    b"longer than a word",
];

fn agrees_with_serde(text: &[u8]) -> bool {
    Scanner::default().scan(text).is_ok() == serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn accepts_the_same_token_soups_as_serde(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..7)) {
        let soup = tokens.concat();
        for (before, after) in [("", ""), ("\"", "\""), ("[", "]"), ("{\"k\":", "}")] {
            prop_assert!(agrees_with_serde(&[before.as_bytes(), &soup, after.as_bytes()].concat()));
        }
    }

    /// The scanner takes a faster path for short keys and items when enough text follows them, so this test pads the
    /// text.
    #[test]
    fn accepts_the_same_soups_far_from_the_end(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..5)) {
        let (soup, padding) = (tokens.concat(), [b' '; 20]);
        for (before, after) in [("[", ",1]"), ("[\"", "\",1]"), ("{", ":1}"), ("{\"", "\":1}"), ("{\"k\":", "}")] {
            prop_assert!(agrees_with_serde(&[before.as_bytes(), &soup, after.as_bytes(), &padding].concat()));
        }
    }

    #[test]
    fn accepts_the_same_damaged_values_as_serde(
        value in any_json(), at: prop::sample::Index, cut in 0..3_usize, token in prop::sample::select(TOKENS),
    ) {
        let mut text = value.to_string().into_bytes();
        let at = at.index(text.len());
        text.splice(at..text.len().min(at + cut), token.iter().copied());
        prop_assert!(agrees_with_serde(&text));
    }

    #[test]
    fn reads_back_what_was_written(value in any_json()) {
        let (compact, pretty) = (value.to_string(), format!("{value:#}"));
        prop_assert_eq!(&with(&compact, rebuild), &value);
        prop_assert_eq!(&with(&pretty, rebuild), &value);
        prop_assert_eq!(with(&compact, |value| value.fingerprint()), with(&pretty, |value| value.fingerprint()));
    }
}

#[test]
fn the_last_of_a_repeated_key_wins_in_any_spelling() {
    assert_eq!(with(r#"{"a":1,"\u0061":2}"#, |row| row.get("a").count()), Some(2));
    assert!(with(r#"{"type":"a\/b"}"#, |row| row.get("type").is("a/b")));
    assert!(with(r#"[{"a":1,"b":1.0,"a":"é"},{"b":1,"a":"\u00e9"}]"#, |row| {
        row.items().next().unwrap().equals(row.items().last().unwrap())
    }));
}

#[test]
fn numbers_are_doubles() {
    let counts = with("[1.0,1e2,9007199254740991,9007199254740992,-0,-1,1.5,1e999]", |row| {
        row.items().map(Value::count).collect::<Vec<_>>()
    });
    assert_eq!(counts, [Some(1), Some(100), Some(9_007_199_254_740_991), None, None, None, None, None]);
    assert!(with(r#"{"-0":[false,"1e999",-1,1e21]}"#, |row| row.is_lossless()));
    assert!(!with("[[-0.0]]", |row| row.is_lossless()));
    assert!(!with(r#"{"a":1e999}"#, |row| row.is_lossless()));
}

#[test]
fn lone_surrogates_pass_and_are_noted() {
    let mut scanner = Scanner::default();
    assert_eq!(scanner.scan(br#""\ud83d\ude00""#).unwrap().lone_surrogate(), None);
    let document = scanner.scan(br#""a\ud83d!""#).unwrap();
    assert_eq!(document.lone_surrogate(), Some(2));
    assert_eq!(document.root().units().unwrap(), [0x61, 0xD83D, 0x21]);
}

#[test]
fn a_string_is_as_long_as_in_javascript() {
    for (json, length) in
        [(r#""a\n\\""#, 3), (r#""é\u00e9 😀""#, 5), (r#""\ud83d\ude00\ud83d""#, 3), ("1", 0)]
    {
        assert_eq!(Scanner::default().scan(json.as_bytes()).unwrap().root().unit_count(), length, "{json}");
    }
}

#[test]
fn nesting_is_limited_without_recursion() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_ne!(with(&nested(MAX_DEPTH), |row| row.fingerprint()), with("[]", |row| row.fingerprint()));
    let error = Scanner::default().scan(nested(MAX_DEPTH + 1).as_bytes()).unwrap_err();
    assert_eq!(error, SyntaxError::TooDeep(MAX_DEPTH));
}

#[test]
fn values_that_overflow_the_tape_read_the_same() {
    let many = vec![serde_json::json!({"a\n": [1, {}, "]\""], "b": null}); 60_000];
    let value = serde_json::json!({"before": 1, "data": {"many": many, "near": [true]}, "later": [2]});
    let counts = serde_json::json!([(0..300_000).map(|count| count % 1200).collect::<Vec<_>>(), "after"]);
    assert!(with(&counts.to_string(), rebuild) == counts);
    for text in [value.to_string(), format!("{value:#}")] {
        assert!(with(&text, rebuild) == value);
        let path = with(&text, |row| row.get("data").get("many").items().last().unwrap().get("c").path());
        assert_eq!(path.to_string(), "data.many[59999].c");
    }
}

#[test]
fn errors_name_their_likely_cause() {
    let cases: [(&[u8], &str); 9] = [
        (b"{", "jq -c ."),
        (b"  \"seq\": 3,", "jq -c ."),
        (b"[", "jq -c '.[]'"),
        (b"\xff\xfe{\0}\0", "UTF-16"),
        (b"\xef\xbb\xbf{}", "byte order mark"),
        (b"{}\r{}", "carriage return"),
        (b"{}{}", "two rows"),
        (b" ", "blank"),
        (b"#sessionfs damaged: checksum", "damage marker"),
    ];
    for (row, expected) in cases {
        let Diagnosis { message, fix } = diagnose(row, Scanner::default().scan(row).unwrap_err());
        assert!(format!("{message} {fix}").contains(expected), "{message} {fix}");
    }
}
