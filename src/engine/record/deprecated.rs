//! Old entry points, to be deleted once nothing calls them.

use std::path::Path;

use anyhow::Result;

use super::label::Coverage;
use super::scan::LostRules;
use super::{InitMode, Progress, Setup, Transaction};
use crate::engine::query::OrderKey;
use crate::engine::rewind::Applied;
use crate::model::{Edit, Journal, StateId, UserDirs};
use crate::store::Writer;
use crate::worktree::{Observer, Rewrite, Scope};

#[deprecated(note = "use `record::begin_journal` and `Progress::add_hint`")]
pub const NOTHING_CHANGED: &str = super::journal::NOTHING_CHANGED;

#[deprecated(note = "use `agents::instruction_files()`")]
pub const CURSOR_RULE: &str = ".cursor/rules/whydid-context.mdc";

#[deprecated(note = "use `agents::instruction_files()`")]
pub const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

#[deprecated(note = "use `record::init_project` with an `InitMode`")]
pub fn init(root: &Path, user: UserDirs, force: bool, observer: &dyn Observer) -> Result<Setup> {
    let mode = if force { InitMode::Forced } else { InitMode::Checked };
    super::init_project(root, user, mode, observer)
}

#[deprecated(note = "use `record::list_change` or `record::unlist_change`")]
pub fn set_listed(writer: &mut Writer, key: OrderKey, is_listed: bool) -> Result<()> {
    if is_listed { super::list_change(writer, key) } else { super::unlist_change(writer, key) }
}

#[deprecated(note = "use `record::record_scope`")]
pub fn scan_disk(
    tx: &mut Transaction,
    scope: &Scope,
    observer: &dyn Observer,
    drop_lost_rules: bool,
) -> Result<Vec<Edit>> {
    let lost_rules = if drop_lost_rules { LostRules::Drop } else { LostRules::Keep };
    super::scan::scan_disk(tx, scope, observer, lost_rules)
}

#[deprecated(note = "use `record::record_scope`")]
pub fn save_edits(
    tx: &mut Transaction,
    edits: Vec<Edit>,
    is_catch_up: bool,
) -> Result<Option<StateId>> {
    let coverage = if is_catch_up { Coverage::Unwatched } else { Coverage::Watched };
    super::label::add_labelled_state(tx, edits, coverage)
}

#[deprecated(note = "use `record::finish_journal`")]
pub fn settle_journal(
    tx: &mut Transaction,
    journal: &Journal,
    rewrite: &Rewrite,
    progress: Option<&Progress>,
) -> Result<Applied> {
    let settled = super::journal::settle(tx, journal, rewrite, progress)?;
    Ok(Applied { change: settled.change, rescued: settled.rescued, ..Applied::default() })
}
