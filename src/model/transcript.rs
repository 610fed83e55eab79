//! Where the reading of an agent's transcript stands.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::WriteScope;

/// How far one transcript has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TranscriptCursor {
    pub offset: u64,
    /// Whether the session started in this project, once a record has said where it did.
    pub ours: Option<bool>,
    pub session: TranscriptSession,
}

/// What the records so far have said that bears on the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TranscriptSession {
    /// Only the user's records name their turn.
    pub turn: Option<String>,
    pub past_first_turn: bool,
    /// Whether the model has answered in this turn.
    pub answered: bool,
    /// The latest message's id and its text so far: each block is a record of its own.
    pub message: (Option<String>, String),
    /// Tools that have no result yet, by id.
    pub running: BTreeMap<String, WriteScope<PathBuf>>,
}

impl TranscriptCursor {
    /// Returns whether a transcript of this length can have anything new to say.
    pub fn is_behind(&self, length: u64) -> bool {
        self.ours != Some(false) && self.offset != length
    }

    /// Returns the latest reply, which is kept in case its next passage follows.
    pub fn reply_mut(&mut self) -> &mut String {
        &mut self.session.message.1
    }
}
