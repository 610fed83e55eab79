//! Chooses the parser for a hook's payload, by the name that follows `whydid hook`.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::answer::Answer;
use super::call::{Call, Hooks};
use crate::agents::generic;
use crate::agents::table::{ALL, by_name, list_alternatives};
use crate::model::{Error, ErrorKind, Time};

/// The most bytes that a payload may have. One can hold a whole file and a tool's whole output.
pub const PAYLOAD_LIMIT: usize = 64 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Names a payload format: an agent's, or the generic one. It is parsed from that name.
#[derive(Clone, Copy)]
pub struct Format(pub(in crate::agents) Hooks);

impl Format {
    /// Returns the name of every format.
    pub fn names() -> impl Iterator<Item = &'static str> {
        ALL.iter().map(|adapter| adapter.name).chain([generic::NAME])
    }

    /// Returns the names for a message or a help text, as in "claude, codex, cursor or generic",
    /// with `prefix` before each.
    pub fn name_list(prefix: &str) -> String {
        list_alternatives(Self::names().map(|name| format!("{prefix}{name}")).collect())
    }

    /// Parses a payload that arrived at `now`, in a process that runs in `current_dir`.
    pub fn parse_payload(self, mut payload: &[u8], current_dir: &Path, now: Time) -> Result<Call> {
        if payload.len() > PAYLOAD_LIMIT {
            bail!("the hook's payload is over {} MiB", PAYLOAD_LIMIT >> 20);
        }
        // Cursor on Windows sends one byte-order mark, or two.
        while let Some(rest) = payload.strip_prefix(BYTE_ORDER_MARK) {
            payload = rest;
        }
        (self.0.parse)(payload, current_dir, now).context("cannot understand the hook's payload")
    }

    /// Returns the answer that lets the agent go on when the payload's event is not known.
    pub fn neutral_answer(self) -> Answer {
        (self.0.neutral_answer)()
    }
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        if name == generic::NAME {
            return Ok(Self(generic::HOOKS));
        }
        let Some(adapter) = by_name(name) else {
            let message = format!("unknown agent {name:?}: use {}", Self::name_list(""));
            return Err(Error::new(ErrorKind::NotFound, message).into());
        };
        Ok(Self(adapter.hooks))
    }
}
