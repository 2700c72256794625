use serde_json::{Value as Json, json};

use super::Release;
use crate::agents::dsh::Dsh;
use crate::agents::{Checker, Options, Rule};

/// Returns the rule and line of each error in a log that has these events and the target's own format.
fn errors(target: Release, events: &[Json]) -> Vec<(Rule, u64)> {
    let options = Options { target, ..Options::default() };
    let (mut checker, mut problems) = (Checker::new(&Dsh, &options, None), Vec::new());
    let header = json!({
        "type": "session", "version": target.format(), "id": "a", "createdAt": 1, "isSeeded": false, "delegationDepth": 0,
    });
    checker.row(header.to_string().as_bytes(), &mut problems);
    for (seq, event) in events.iter().enumerate() {
        let mut row = event.clone();
        (row["seq"], row["time"]) = (seq.into(), 1.into());
        checker.row(row.to_string().as_bytes(), &mut problems);
    }
    checker.finish(&mut problems);
    problems
        .iter()
        .filter(|problem| problem.refuses_save())
        .map(|problem| (problem.rule, problem.line))
        .collect()
}

#[test]
fn a_new_format_keeps_the_rules_of_the_one_before() {
    let prompt = |kind: &str, content: Json| {
        let message = json!({"id": "m", "role": "user", "source": {"kind": kind}, "content": content});
        json!({"type": "user/message", "surfaceOp": "append", "data": message})
    };
    let cases = [
        (Rule::Turn, json!({"type": "turn/start", "data": {"turn": 2}})),
        (Rule::Command, json!({"type": "command/done", "data": {"commandId": "c", "kind": "success"}})),
        (
            Rule::RequestHeader,
            json!({"type": "request/header", "data": {"reason": "whim", "header": {"config": {"provider": "p", "model": "m"}}}}),
        ),
        (Rule::ImageOffload, json!({"type": "image/offload", "data": {"targets": []}})),
        (Rule::UnknownType, json!({"type": "plugin/own", "data": {}})),
        (Rule::Message, prompt("plugin", json!([]))),
        (Rule::BlockType, prompt("user", json!([{"type": "tool-result"}]))),
    ];
    let next = Release::of_next_format();
    assert_eq!(next.format(), Release::default().format() + 1);
    assert_eq!(errors(next, &[]), []);
    for (rule, event) in cases {
        let found = errors(next, std::slice::from_ref(&event));
        assert!(found.contains(&(rule, 2)), "{rule:?} is off: {found:?}");
        assert_eq!(found, errors(Release::default(), &[event]));
    }
}
