//! Says which keys, words and numbers of a row are DSH's own structure, so that `export --anonymize` and `redact`
//! may keep them.
//!
//! The answer comes from the shapes that the rules check. A broken row may have the wrong tag or belong to another
//! format, so all variants and all formats of a shape are merged. What any of them names at some position is structure
//! at that position, and nowhere else.
//!
//! `data/structure.json` adds what the rules check in code. It has the notation of the other files, and three more forms:
//!
//! | Written | Means |
//! |---|---|
//! | the name `"x"` again, or `"x+"` | this is merged into the shape `x` |
//! | the name `".k"` | this is merged into every member `k` that some shape names |
//! | the shape `"@r"` | the string here has the [`StringRole`] `r` |

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value as Json;

use super::{Shape, Shapes, is_instant, parse};
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::rules::Release;
use crate::agents::dsh::rules::known_types::RETIRED_TYPES;
use crate::rows::json::PathSegment;

const ADDITIONS: &str = include_str!("../data/structure.json");

static GRAPH: LazyLock<Graph> = LazyLock::new(Graph::load);

/// The meaning of a string in which DSH or the rules look for more than equality.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringRole {
    /// The string is the arguments of a tool call, which should be JSON.
    Arguments,
    AttachmentId,
    Directory,
    ErrorCode,
    ErrorText,
    MessageId,
    Model,
    Provider,
    /// The string is the text of a block, which DSH may have worded itself.
    Text,
}

impl StringRole {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "@arguments" => Self::Arguments,
            "@attachmentId" => Self::AttachmentId,
            "@directory" => Self::Directory,
            "@errorCode" => Self::ErrorCode,
            "@errorText" => Self::ErrorText,
            "@messageId" => Self::MessageId,
            "@model" => Self::Model,
            "@provider" => Self::Provider,
            "@text" => Self::Text,
            _ => return None,
        })
    }
}

/// What is known to be structure at one position in a row. The default knows nothing, there or below.
#[derive(Clone, Default)]
pub struct Structure {
    nodes: Vec<usize>,
}

impl Structure {
    /// Returns the structure of a header, and of an event outside its `data`.
    pub fn of_row() -> Self {
        Self::of_nodes(GRAPH.named.get("row").copied())
    }

    /// Returns the structure of an event's `data`, or `None` if no release of DSH is known to have that type.
    pub fn of_data(event_type: &str) -> Option<Self> {
        let is_known =
            GRAPH.event_types.contains(event_type) || EventKind::named(event_type) != EventKind::Other;
        is_known.then(|| Self::of_nodes(GRAPH.named.get(event_type).copied()))
    }

    /// Returns `None` if the key is not known here.
    pub fn member(&self, key: &[u8]) -> Option<Self> {
        let member = Self::of_nodes(self.each().filter_map(|node| node.members.get(key).copied()));
        (!member.nodes.is_empty()).then_some(member)
    }

    pub fn item(&self) -> Self {
        Self::of_nodes(self.each().filter_map(|node| node.item))
    }

    /// Returns what is known at `path` below this position.
    pub fn at(self, path: &[PathSegment]) -> Self {
        path.iter().fold(self, |parent, step| match step {
            PathSegment::Key(key) => parent.member(key.as_bytes()).unwrap_or_default(),
            PathSegment::Index(_) => parent.item(),
        })
    }

    /// Whether a number here is a count, a size, a seq or a time.
    pub fn has_numbers(&self) -> bool {
        self.each().any(|node| node.has_numbers)
    }

    /// Whether this string is one of DSH's own words here, or a time where a time belongs.
    pub fn has_word(&self, text: &[u8]) -> bool {
        let is_time = || str::from_utf8(text).is_ok_and(is_instant);
        self.each().any(|node| {
            node.words.iter().any(|word| word.as_bytes() == text) || node.has_instants && is_time()
        })
    }

    pub fn role(&self) -> Option<StringRole> {
        self.each().find_map(|node| node.role)
    }

    fn of_nodes(nodes: impl IntoIterator<Item = usize>) -> Self {
        let (mut nodes, mut next) = (Vec::from_iter(nodes), 0);
        while let Some(&node) = nodes.get(next) {
            for included in &GRAPH.nodes[node].includes {
                if !nodes.contains(included) {
                    nodes.push(*included);
                }
            }
            next += 1;
        }
        Self { nodes }
    }

    fn each(&self) -> impl Iterator<Item = &'static Node> {
        self.nodes.iter().map(|&node| &GRAPH.nodes[node])
    }
}

/// All shapes, merged. It is a graph because a tool result is a block that holds blocks.
#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    named: FxHashMap<String, usize>,
    event_types: FxHashSet<&'static str>,
}

#[derive(Default)]
struct Node {
    members: FxHashMap<Vec<u8>, usize>,
    item: Option<usize>,
    /// All that these nodes allow is allowed here too.
    includes: Vec<usize>,
    words: Vec<String>,
    has_numbers: bool,
    has_instants: bool,
    role: Option<StringRole>,
}

impl Graph {
    fn load() -> Self {
        let (mut graph, newest) = (Self::default(), Release::default());
        graph.event_types.extend(RETIRED_TYPES);
        for format in 0..=newest.format() {
            graph.event_types.extend(newest.types(format).into_iter().chain(newest.newer_types(format)));
            Shapes::of_format(format).0.iter().for_each(|(name, shape)| graph.merge_named(name, shape));
        }
        let additions = serde_json::from_str(ADDITIONS).expect("the built-in structure is valid");
        for (name, json) in parse::entries(&additions, 0) {
            graph.merge_named(name.trim_end_matches('+'), &parse::shape(json, 0));
        }
        graph
    }

    fn merge_named(&mut self, name: &str, shape: &Shape) {
        let node = self.named_node(name);
        self.merge(node, shape);
    }

    fn merge(&mut self, node: usize, shape: &Shape) {
        match shape {
            Shape::Any | Shape::Lossless | Shape::String | Shape::Name | Shape::Trimmed => {}
            Shape::Instant => self.nodes[node].has_instants = true,
            Shape::Integer(_) | Shape::Number(_) => self.nodes[node].has_numbers = true,
            Shape::OneOf(literals) => {
                self.nodes[node].has_numbers |= literals.iter().any(Json::is_number);
                literals.iter().filter_map(Json::as_str).for_each(|word| self.add_word(node, word));
            }
            Shape::Nullable(inner) => self.merge(node, inner),
            Shape::Array(item, _) => {
                let child = self.nodes[node].item.unwrap_or_else(|| self.new_node());
                self.nodes[node].item = Some(child);
                self.merge(child, item);
            }
            Shape::Record { fields, .. } => {
                for field in fields {
                    let child = self.member_node(node, &field.key);
                    self.merge(child, &field.shape);
                }
            }
            Shape::Variants(variants) => {
                let tag = self.member_node(node, &variants.tag);
                variants.cases.iter().for_each(|(word, _)| self.add_word(tag, word));
                let cases = variants.cases.iter().map(|(_, case)| case);
                cases.chain(&variants.absent).chain(&variants.other).for_each(|case| self.merge(node, case));
            }
            Shape::Named(name) => match StringRole::named(name) {
                Some(role) => self.nodes[node].role = Some(role),
                None => self.include(node, name),
            },
        }
    }

    fn add_word(&mut self, node: usize, word: &str) {
        let words = &mut self.nodes[node].words;
        if words.iter().all(|known| known != word) {
            words.push(word.to_owned());
        }
    }

    fn include(&mut self, node: usize, name: &str) {
        let included = self.named_node(name);
        if !self.nodes[node].includes.contains(&included) {
            self.nodes[node].includes.push(included);
        }
    }

    fn member_node(&mut self, parent: usize, key: &str) -> usize {
        self.nodes[parent].members.get(key.as_bytes()).copied().unwrap_or_else(|| {
            let node = self.new_node();
            self.nodes[parent].members.insert(key.into(), node);
            self.include(node, &format!(".{key}"));
            node
        })
    }

    fn named_node(&mut self, name: &str) -> usize {
        self.named.get(name).copied().unwrap_or_else(|| {
            let node = self.new_node();
            self.named.insert(name.to_owned(), node);
            node
        })
    }

    fn new_node(&mut self) -> usize {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }
}
