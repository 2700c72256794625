//! Checks a JSON value against a named shape, which is a small schema from the files in `data/`.
//!
//! `payloads.json` has the shape that an upgrade from format 2 or older requires of each type's `data`. `parts.json`
//! has the objects inside those payloads, and `readers.json` has the shapes that other rules require. The three files
//! share one namespace.

mod parse;
mod structure;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

pub use self::structure::{StringRole, Structure};
use crate::agents::Rule;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

const FILES: [&str; 3] = [
    include_str!("../data/payloads.json"),
    include_str!("../data/parts.json"),
    include_str!("../data/readers.json"),
];
/// Named shapes are followed to this depth. Only tool results nested in tool results go deeper, and another rule
/// refuses those.
const CHECKED_DEPTH: u32 = 32;

/// A schema for one JSON value. The [`parse`] module describes the notation and each variant's meaning.
#[derive(Clone, Debug)]
enum Shape {
    Any,
    Lossless,
    String,
    Name,
    Trimmed,
    Instant,
    Integer(RangeInclusive<f64>),
    Number(RangeInclusive<f64>),
    OneOf(Vec<Json>),
    Nullable(Box<Shape>),
    Array(Box<Shape>, RangeInclusive<usize>),
    Record { fields: Vec<Field>, is_open: bool },
    Variants(Box<Variants>),
    Named(String),
}

#[derive(Clone, Debug)]
struct Field {
    key: String,
    is_required: bool,
    shape: Shape,
}

/// The shapes of an object whose member `tag` says which shape applies.
#[derive(Clone, Debug)]
struct Variants {
    tag: String,
    cases: Vec<(String, Shape)>,
    absent: Option<Shape>,
    other: Option<Shape>,
    /// The rule that an unlisted tag breaks, if that differs from the rule being checked.
    rule: Option<Rule>,
}

/// The named shapes that apply to one format.
#[derive(Debug)]
pub struct Shapes(FxHashMap<String, Shape>);

impl Shapes {
    pub fn of_format(format: u32) -> &'static Self {
        static LOADED: [OnceLock<Shapes>; u32::BITS as usize] =
            [const { OnceLock::new() }; u32::BITS as usize];
        LOADED[format as usize].get_or_init(|| {
            let mut shapes = FxHashMap::default();
            for file in FILES {
                let file = serde_json::from_str(file).expect("the built-in shapes are valid");
                let named = parse::entries(&file, format);
                shapes.extend(named.map(|(name, json)| (name.to_owned(), parse::shape(json, format))));
            }
            Self(shapes)
        })
    }

    /// Reports each way in which the value departs from the named shape. Does nothing if no shape has that name.
    pub fn check(
        &'static self,
        name: &str,
        value: Value<'_>,
        rule: Rule,
        by: ReaderSet,
        report: &mut RuleReport,
    ) {
        if let Some(shape) = self.0.get(name).filter(|_| report.concerns(by)) {
            ShapeCheck { shapes: self, rule, by, report }.value(shape, value, CHECKED_DEPTH);
        }
    }
}

/// One recursive check of a value against a shape.
struct ShapeCheck<'r> {
    shapes: &'static Shapes,
    rule: Rule,
    by: ReaderSet,
    report: &'r mut RuleReport,
}

impl ShapeCheck<'_> {
    fn value(&mut self, shape: &'static Shape, value: Value<'_>, depth: u32) {
        let fits = match shape {
            Shape::Any => value.exists(),
            Shape::Lossless => value.exists() && value.is_lossless(),
            Shape::String => value.is_string(),
            Shape::Name => value.is_name(),
            Shape::Trimmed => value.is_name() && value.string().is_some_and(|text| text.trim() == text),
            Shape::Instant => value.string().is_some_and(|text| is_instant(&text)),
            Shape::Integer(range) => value.integer().is_some_and(|integer| range.contains(&(integer as f64))),
            Shape::Number(range) => {
                value.number().is_some_and(|number| range.contains(&number)) && value.is_lossless()
            }
            Shape::OneOf(literals) => literals.iter().any(|literal| is_literal(value, literal)),
            Shape::Nullable(_) if value.raw() == b"null" => true,
            Shape::Nullable(inner) => return self.value(inner, value, depth),
            Shape::Array(item, length) => {
                let count = value.items().map(|value| self.value(item, value, depth)).count();
                value.is_array() && length.contains(&count)
            }
            Shape::Record { .. } | Shape::Variants(_) if !value.is_object() => false,
            Shape::Record { fields, is_open } => return self.record(fields, *is_open, value, depth),
            Shape::Variants(variants) => return self.variants(variants, value, depth),
            Shape::Named(name) => match self.shapes.0.get(name) {
                Some(shape) if depth > 0 => return self.value(shape, value, depth - 1),
                _ => true,
            },
        };
        self.report.expect(self.rule, self.by, fits, value, shape);
    }

    fn record(&mut self, fields: &'static [Field], is_open: bool, object: Value<'_>, depth: u32) {
        let mut found = 0;
        for field in fields {
            let value = object.get(&field.key);
            found += usize::from(value.exists());
            if value.exists() || field.is_required {
                self.value(&field.shape, value, depth);
            }
        }
        if !is_open && object.members().count() > found {
            for member in object.members().filter(|member| !fields.iter().any(|field| member.is(&field.key)))
            {
                self.report.unexpected(self.rule, self.by, member);
            }
        }
    }

    fn variants(&mut self, variants: &'static Variants, object: Value<'_>, depth: u32) {
        let tag = object.get(&variants.tag);
        let listed = variants.cases.iter().find(|(name, _)| tag.is(name)).map(|(_, shape)| shape);
        match listed.or(variants.absent.as_ref().filter(|_| !tag.exists())).or(variants.other.as_ref()) {
            Some(shape) => self.value(shape, object, depth),
            None => {
                let rule = variants.rule.filter(|_| tag.is_name()).unwrap_or(self.rule);
                let names: Vec<&str> = variants.cases.iter().map(|(name, _)| name.as_str()).collect();
                self.report.expect(rule, self.by, false, tag, format_args!("one of {}", names.join(", ")));
            }
        }
    }
}

fn is_literal(value: Value<'_>, literal: &Json) -> bool {
    match literal {
        Json::String(text) => value.is(text),
        Json::Bool(true) => value.is_true(),
        Json::Bool(false) => value.raw() == b"false",
        _ => value.number() == literal.as_f64(),
    }
}

fn is_instant(text: &str) -> bool {
    let is_canonical = |time: jiff::civil::DateTime| time.year() > 0 && format!("{time:.3}Z") == text;
    text.strip_suffix('Z').and_then(|civil| civil.parse().ok()).is_some_and(is_canonical)
}

/// A shape is displayed as the words that complete "must be …" in a problem's message.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bounded = |f: &mut fmt::Formatter<'_>, noun, range: &RangeInclusive<f64>| match (
            *range.start(),
            *range.end(),
        ) {
            (f64::MIN, _) => write!(f, "{noun}"),
            (low, f64::MAX) if low.is_subnormal() => write!(f, "{noun} above 0"),
            (low, f64::MAX) => write!(f, "{noun}, {low} or more"),
            (low, high) => write!(f, "{noun} from {low} to {high}"),
        };
        match self {
            Self::Any => f.write_str("there"),
            Self::Lossless => f.write_str("JSON without -0 or a number too large for a double"),
            Self::String => f.write_str("a string"),
            Self::Name => f.write_str("a string that is not empty"),
            Self::Trimmed => f.write_str("a string that is not empty and has no space at either end"),
            Self::Instant => f.write_str("a UTC time such as \"2026-01-02T03:04:05.000Z\""),
            Self::Integer(range) => bounded(f, "a whole number", range),
            Self::Number(range) => bounded(f, "a number", range),
            Self::OneOf(literals) => {
                f.write_str(&literals.iter().map(Json::to_string).collect::<Vec<_>>().join(" or "))
            }
            Self::Array(_, length) if *length.end() == 1 => f.write_str("an array of exactly one item"),
            Self::Array(_, length) if *length.start() == 1 => f.write_str("an array that is not empty"),
            Self::Array(..) => f.write_str("an array"),
            Self::Nullable(inner) => write!(f, "null or {inner}"),
            Self::Record { .. } | Self::Variants(_) | Self::Named(_) => f.write_str("an object"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::dsh::rules::Release;

    fn names(shape: &Shape) -> Vec<&str> {
        match shape {
            Shape::Named(name) => vec![name],
            Shape::Nullable(inner) | Shape::Array(inner, _) => names(inner),
            Shape::Record { fields, .. } => fields.iter().flat_map(|field| names(&field.shape)).collect(),
            Shape::Variants(variants) => {
                let cases = variants.cases.iter().map(|(_, shape)| shape);
                cases.chain(&variants.absent).chain(&variants.other).flat_map(names).collect()
            }
            _ => Vec::new(),
        }
    }

    #[test]
    fn every_name_has_a_shape() {
        for format in 0..=Release::default().format() {
            let shapes = &Shapes::of_format(format).0;
            let types = Release::default()
                .types(format)
                .into_iter()
                .filter(|name| format < 3 && *name != "assistant/chunk");
            for name in shapes.values().flat_map(names).chain(types.map(|name| -> &str { name })) {
                assert!(shapes.contains_key(name), "format {format} has no shape {name}");
            }
        }
    }

    #[test]
    fn instants_are_canonical() {
        assert!(is_instant("2026-01-02T03:04:05.000Z"));
        for text in ["2026-01-02T03:04:05Z", "2026-02-30T03:04:05.000Z", "0000-01-02T03:04:05.000Z"] {
            assert!(!is_instant(text), "{text}");
        }
    }
}
