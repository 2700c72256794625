//! Checks what format 4, and the upgrade to format 4, require of the blocks in a message's content.

use super::header::COUNT;
use super::message::NAME;
use crate::agents::Rule;
use crate::agents::dsh::model::formats::RENAMED_BLOCKS;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

/// Checks that the content has no nested `tool-result` block, and that each block has a type if the upgrade needs
/// that.
pub fn check_upgradable(content: Value<'_>, format: u32, report: &mut RuleReport) {
    check_blocks(content, format, false, report);
}

/// Checks what [`check_upgradable`] does, and that no block adds or removes a tool, as only a developer message may.
pub fn check_ordinary(content: Value<'_>, format: u32, report: &mut RuleReport) {
    check_blocks(content, format, true, report);
}

fn check_blocks(content: Value<'_>, format: u32, is_ordinary: bool, report: &mut RuleReport) {
    report.expect(
        Rule::Message,
        ReaderSet::FROM_V4.when(RENAMED_BLOCKS.is_in(format)),
        content.is_array(),
        content,
        "an array",
    );
    content.items().for_each(|block| check_type(block.get("type"), format, is_ordinary, report));
}

/// Checks the types of the blocks that a reply's stream starts and ends.
pub fn check_streamed(stream: Value<'_>, format: u32, report: &mut RuleReport) {
    for record in stream.items().filter(|record| record.get("type").is("chunk")) {
        check_chunk(record.get("chunk"), format, report);
    }
}

pub fn check_chunk(chunk: Value<'_>, format: u32, report: &mut RuleReport) {
    let [kind, block, block_type] = chunk.pick(["type", "block", "blockType"], |_| {});
    if kind.is("block-end") {
        check_type(block.get("type"), format, true, report);
    } else if kind.is("block-start") {
        check_type(block_type, format, true, report);
    }
}

fn check_type(block_type: Value<'_>, format: u32, is_ordinary: bool, report: &mut RuleReport) {
    if block_type.is("tool-result") {
        let text = "is \"tool-result\", which may only wrap a whole result before format 4";
        let problem = report.problem_at(Rule::BlockType, ReaderSet::FROM_V4, block_type, text);
        report.add(problem.map(|problem| problem.with_fix("put the block's own content in its place")));
    } else if RENAMED_BLOCKS.is_in(format) {
        report.expect(Rule::Message, ReaderSet::FROM_V4, block_type.is_string(), block_type, "a string");
    } else if is_ordinary && is_tool_change(block_type) {
        report.fault(
            Rule::BlockType,
            ReaderSet::FROM_V4,
            block_type,
            "changes the tools, which only a developer/message may do",
        );
    }
}

fn is_tool_change(block_type: Value<'_>) -> bool {
    block_type.is("tool-addition") || block_type.is("tool-removal")
}

pub fn tool_additions(content: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    content.items().filter(|block| block.get("type").is("tool-addition"))
}

/// Checks the blocks of a developer message, which must have a `headerSeq` exactly if it adds a tool.
pub fn check_developer(content: Value<'_>, data: Value<'_>, report: &mut RuleReport) {
    check_upgradable(content, 4, report);
    for name in
        content.items().filter(|block| is_tool_change(block.get("type"))).map(|block| block.get("toolName"))
    {
        report.expect(Rule::Message, ReaderSet::FROM_V4, name.is_name(), name, NAME);
    }
    if tool_additions(content)
        .inspect(|&block| report.forbid(Rule::Message, ReaderSet::FROM_V4, block, "tool"))
        .count()
        > 0
    {
        let header = data.get("headerSeq");
        report.expect(Rule::Message, ReaderSet::FROM_V4, header.count().is_some(), header, COUNT);
    } else {
        report.forbid(Rule::Message, ReaderSet::FROM_V4, data, "headerSeq");
    }
}
