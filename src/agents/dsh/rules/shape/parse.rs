//! Reads the notation of the shape files in `data/`.
//!
//! | Written | Means |
//! |---|---|
//! | `"any"`, `"string"`, `"bool"`, `"object"`, `"number"`, `"int"` | as named; numbers are finite, and never `-0` |
//! | `"name"`, `"trimmed"` | a string that is not empty; nor has space at either end |
//! | `"count"`, `"positive"`, `"int 1..9"`, `"number 0.."` | within an inclusive range |
//! | `"instant"`, `"lossless"` | a UTC time with milliseconds; JSON that survives printing |
//! | `"[x]"`, `"[x]+"`, `"[x]1"`, `"x\|null"` | an array of any, one or more, or exactly one x; x or null |
//! | any other word | the shape of that name |
//! | `["a", 1]` | one of these |
//! | `{"a": x, "b?": y}` | an object with exactly these members, `b` optional; `"*"` admits others |
//! | `{"$tag": "k", "$cases": {…}}` | by the string in member `k`; else `$absent`, `$else` or an error of `$rule`. `$with` adds members to each |
//!
//! A key that ends in a range, such as `"stream 2.."`, holds only for those formats.

use std::ops::RangeInclusive;

use serde_json::{Map, Value as Json};

use super::{Field, Shape, Variants};
use crate::agents::Rule;

/// Returns the entries that apply to this format, with the range of formats removed from each key.
pub fn entries(object: &Map<String, Json>, format: u32) -> impl Iterator<Item = (&str, &Json)> {
    object.iter().filter_map(move |(key, value)| {
        let (key, formats) = key.split_once(' ').unwrap_or((key, ".."));
        range(formats).contains(&format.into()).then_some((key, value))
    })
}

pub fn shape(json: &Json, format: u32) -> Shape {
    with_fields(json, format, &[])
}

fn with_fields(json: &Json, format: u32, inherited: &[Field]) -> Shape {
    match json {
        Json::Object(object) if object.contains_key("$tag") => variants(object, format, inherited),
        Json::Object(object) => {
            let mut fields = fields(object, format, inherited);
            let is_open = fields.iter().any(|field| field.key == "*");
            fields.retain(|field| field.key != "*");
            Shape::Record { fields, is_open }
        }
        Json::Array(literals) => Shape::OneOf(literals.clone()),
        _ => word(json.as_str().unwrap_or_default()),
    }
}

fn fields(object: &Map<String, Json>, format: u32, inherited: &[Field]) -> Vec<Field> {
    let field = |(key, json): (&str, _)| Field {
        key: key.trim_end_matches('?').to_owned(),
        is_required: !key.ends_with('?'),
        shape: shape(json, format),
    };
    let mut fields: Vec<Field> = entries(object, format).map(field).collect();
    for field in inherited {
        if fields.iter().all(|own| own.key != field.key) {
            fields.push(field.clone());
        }
    }
    fields
}

fn variants(object: &Map<String, Json>, format: u32, inherited: &[Field]) -> Shape {
    let text = |key| object.get(key).and_then(Json::as_str).unwrap_or_default();
    let table = |key| object.get(key).and_then(Json::as_object).cloned().unwrap_or_default();
    let mut shared = fields(&table("$with"), format, inherited);
    shared.push(Field { key: text("$tag").to_owned(), is_required: false, shape: Shape::Any });
    let case = |json| with_fields(json, format, &shared);
    let cases = table("$cases");
    Shape::Variants(Box::new(Variants {
        tag: text("$tag").to_owned(),
        cases: cases.iter().map(|(tag, json)| (tag.clone(), case(json))).collect(),
        absent: object.get("$absent").map(case),
        other: object.get("$else").map(case),
        rule: Rule::ALL.iter().copied().find(|rule| rule.name() == text("$rule")),
    }))
}

fn word(text: &str) -> Shape {
    if let Some(inner) = text.strip_suffix("|null") {
        return Shape::Nullable(Box::new(word(inner)));
    }
    if let Some((item, suffix)) = text.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
        let length = usize::from(!suffix.is_empty())..=if suffix == "1" { 1 } else { usize::MAX };
        return Shape::Array(Box::new(word(item)), length);
    }
    match text.split_once(' ').unwrap_or((text, "..")) {
        ("any", _) => Shape::Any,
        ("string", _) => Shape::String,
        ("name", _) => Shape::Name,
        ("trimmed", _) => Shape::Trimmed,
        ("instant", _) => Shape::Instant,
        ("lossless", _) => Shape::Lossless,
        ("bool", _) => Shape::OneOf(vec![true.into(), false.into()]),
        ("object", _) => Shape::Record { fields: Vec::new(), is_open: true },
        ("count", _) => Shape::Integer(range("0..")),
        ("positive", _) => Shape::Integer(range("1..")),
        ("int", bounds) => Shape::Integer(range(bounds)),
        ("number", bounds) => Shape::Number(range(bounds)),
        (name, _) => Shape::Named(name.to_owned()),
    }
}

fn range(text: &str) -> RangeInclusive<f64> {
    let (low, high) = text.split_once("..").unwrap_or_default();
    low.parse().unwrap_or(f64::MIN)..=high.parse().unwrap_or(f64::MAX)
}
