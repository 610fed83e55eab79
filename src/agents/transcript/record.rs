//! The few fields of a transcript line that matter. The rest is skipped without being copied.

use std::fmt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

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
    pub is_sidechain: bool,
    pub is_meta: bool,
    pub is_compact_summary: bool,
    pub is_api_error_message: bool,
    pub origin: Option<IgnoredAny>,
    pub forked_from: Option<IgnoredAny>,
    pub message: Message,
    pub attachment: Attachment,
    // Evidence of the route. These take any type, so that a change of theirs costs no prompt.
    pub provider: Value,
    pub credential: Value,
    pub account_uuid: Value,
    pub organization_uuid: Value,
    pub params: Value,
    pub request_id: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<String>,
    pub model: Value,
    pub stop_reason: Option<String>,
    pub content: Content,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attachment {
    #[serde(rename = "type")]
    pub kind: String,
    pub prompt: Content,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: String,
    /// Bytes, because the client can cut a text between the halves of a surrogate pair.
    pub text: BString,
    pub id: Option<String>,
    pub name: String,
    pub input: ToolInput,
    pub tool_use_id: Option<String>,
    pub is_error: Option<bool>,
}

/// Any tool may use these names for values of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    file_path: Value,
    notebook_path: Value,
    pub command: Value,
}

impl ToolInput {
    pub fn path(&self) -> Option<&str> {
        self.file_path.as_str().or(self.notebook_path.as_str())
    }
}

/// A list of blocks, or a bare string that stands for one text block.
#[derive(Default)]
pub struct Content(Vec<Block>);

impl Content {
    pub fn blocks(&self, kind: &str) -> impl Iterator<Item = &Block> {
        self.0.iter().filter(move |block| block.kind == kind)
    }

    /// All the text, without the context that an editor or the client adds in blocks of its own.
    pub fn text(&self) -> String {
        let added = |text: &str| text.starts_with("<ide_") || text.starts_with("<system-reminder>");
        let texts = self.blocks("text").map(|block| block.text.to_str_lossy());
        texts.filter(|text| !added(text)).collect::<Vec<_>>().join("\n\n")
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
