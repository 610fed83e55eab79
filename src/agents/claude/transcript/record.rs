//! The few fields of a transcript line that matter. The rest is skipped without being copied.

use std::fmt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Holds one line of a transcript.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    pub timestamp: Option<String>,
    pub cwd: Option<PathBuf>,
    pub session_id: Option<String>,
    pub prompt_id: Option<String>,
    pub agent_id: Option<String>,
    /// Whether the record belongs to a subagent.
    pub is_sidechain: bool,
    pub is_meta: bool,
    pub is_compact_summary: bool,
    pub is_api_error_message: bool,
    pub origin: Option<IgnoredAny>,
    pub forked_from: Option<IgnoredAny>,
    pub message: Message,
    pub attachment: Attachment,
    // The rest is evidence of the route. These fields take any type, so that a record, which may
    // hold a prompt, still parses if Claude Code changes one.
    pub provider: Value,
    pub credential: Value,
    pub account_uuid: Value,
    pub organization_uuid: Value,
    pub params: Value,
    pub request_id: Value,
}

/// Holds what the user or the model said in a record.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<String>,
    pub model: Value,
    pub stop_reason: Option<String>,
    pub content: Content,
}

/// Holds something that Claude Code added to a turn, such as a queued prompt.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attachment {
    #[serde(rename = "type")]
    pub kind: String,
    pub prompt: Content,
}

/// Holds one part of a message: a text, an image, a tool call or a tool result.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: String,
    /// The text, as bytes: Claude Code can cut it between the halves of a surrogate pair.
    pub text: BString,
    pub id: Option<String>,
    pub name: String,
    pub input: ToolInput,
    pub tool_use_id: Option<String>,
    pub is_error: Option<bool>,
}

/// Holds a tool call's arguments. Any tool may use these names for values of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    file_path: Value,
    notebook_path: Value,
    pub command: Value,
}

impl ToolInput {
    /// Returns the file that the tool was given, if any.
    pub fn path(&self) -> Option<&str> {
        self.file_path.as_str().or(self.notebook_path.as_str())
    }
}

/// Holds a message's blocks. In the file, a bare string stands for one text block.
#[derive(Default)]
pub struct Content(Vec<Block>);

impl Content {
    /// Returns the blocks of one kind.
    pub fn blocks(&self, kind: &str) -> impl Iterator<Item = &Block> {
        self.0.iter().filter(move |block| block.kind == kind)
    }

    /// Returns whether there is a block of one kind.
    pub fn has_block(&self, kind: &str) -> bool {
        self.blocks(kind).next().is_some()
    }

    /// Returns all the text, without the context that an editor or Claude Code adds in blocks of
    /// its own.
    pub fn text(&self) -> String {
        let texts: Vec<_> = self
            .blocks("text")
            .map(|block| block.text.to_str_lossy())
            .filter(|text| !text.starts_with("<ide_") && !text.starts_with("<system-reminder>"))
            .collect();
        texts.join("\n\n")
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Self::default())
    }
}

impl<'de> Visitor<'de> for Content {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of blocks")
    }

    fn visit_bytes<E: de::Error>(self, text: &[u8]) -> Result<Self, E> {
        Ok(Self(vec![Block { kind: "text".into(), text: text.into(), ..Block::default() }]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut blocks: A) -> Result<Self, A::Error> {
        while let Some(block) = blocks.next_element()? {
            self.0.push(block);
        }
        Ok(self)
    }
}
