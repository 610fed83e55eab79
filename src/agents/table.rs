//! The table of agents, and look-ups in it.

use std::path::Path;

use anyhow::Result;

use super::adapter::{Adapter, InstructionFile};
use super::log::Log;
use super::{claude, codex, cursor};
use crate::model::{Error, ErrorKind, UserDirs};

/// Every agent that whydid can connect to, in the order in which they are shown.
#[rustfmt::skip]
pub static ALL: &[Adapter] = &[
    claude::ADAPTER,
    codex::ADAPTER,
    cursor::ADAPTER,
];

/// Returns the agent with exactly this id. A tool that calls a hook by itself has no adapter.
pub fn by_name(name: &str) -> Option<&'static Adapter> {
    ALL.iter().find(|adapter| adapter.name == name)
}

/// Returns the agent that the user named by its id or its title, in either case.
pub fn find(typed: &str) -> Result<&'static Adapter> {
    for adapter in ALL {
        if adapter.name.eq_ignore_ascii_case(typed) || adapter.title.eq_ignore_ascii_case(typed) {
            return Ok(adapter);
        }
    }
    let names = name_list();
    let message = format!(
        "unknown agent {typed:?}: use {names}. Any other tool can call `whydid hook generic`"
    );
    Err(Error::new(ErrorKind::NotFound, message).into())
}

/// Returns the agents' ids for a message or a help text, as in "claude, codex or cursor".
pub fn name_list() -> String {
    list_alternatives(ALL.iter().map(|adapter| adapter.name.to_owned()).collect())
}

/// Joins words as in "a, b or c".
pub(super) fn list_alternatives(mut words: Vec<String>) -> String {
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}

/// Returns each instruction file once, by name, with those in the project's root first.
pub fn instruction_files() -> Vec<InstructionFile> {
    let mut files: Vec<_> = ALL.iter().map(|adapter| adapter.instruction_file).collect();
    files.sort_by_key(|file| (file.path.contains('/'), file.path));
    files.dedup();
    files
}

/// Returns the log of each agent whose transcripts whydid can read.
pub fn logs() -> impl Iterator<Item = &'static dyn Log> {
    ALL.iter().filter_map(|adapter| adapter.log)
}

/// Returns the log that the transcript at `path` is part of.
pub fn log_containing(path: &Path, user: &UserDirs) -> Option<&'static dyn Log> {
    logs().find(|log| path.starts_with(log.root(user)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agent_is_found_by_its_own_id_and_title() {
        for adapter in ALL {
            assert!(std::ptr::eq(by_name(adapter.name).unwrap(), adapter));
            assert!(std::ptr::eq(find(&adapter.title.to_uppercase()).unwrap(), adapter));
        }
        let error = find("nobody").unwrap_err().to_string();
        assert!(ALL.iter().all(|adapter| error.contains(adapter.name)), "{error}");
        assert_eq!(list_alternatives(["a", "b", "c"].map(String::from).into()), "a, b or c");
    }

    #[test]
    fn instruction_files_in_the_root_come_first() {
        let paths: Vec<_> = instruction_files().iter().map(|file| file.path).collect();
        assert_eq!(paths[..2], ["AGENTS.md", "CLAUDE.md"]);
        assert!(paths.contains(&".cursor/rules/whydid-context.mdc"));
        assert!(paths.is_sorted_by_key(|path| path.contains('/')), "{paths:?}");
    }
}
