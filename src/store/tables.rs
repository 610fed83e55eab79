//! The tables that make up a history. A feature that only annotates it declares its own table, beside
//! the code that uses it.

use super::pack::{Place, Tail};
use super::{Cell, Table};
use crate::model::{
    Change, ChangeId, ContentHash, Folder, Head, Journal, ProjectPath, Session, State, StateId,
    Time, Turn, TurnId, Unfinished,
};

/// Missing until the first snapshot is complete.
pub const HEAD: Cell<Head> = Cell::new("head");
/// Counts commits, so that a display can tell cheaply when to reload.
pub const REVISION: Cell<u64> = Cell::new("revision");
/// Set while an operation that has not been settled outlives a commit; see `journal`.
pub const JOURNAL: Cell<Journal> = Cell::new("journal");
pub const UNFINISHED: Cell<Unfinished> = Cell::new("unfinished");

pub const STATES: Table<StateId, State> = Table::new("states");
/// The whole tree at some states, stored as a content.
pub const MANIFESTS: Table<StateId, ContentHash> = Table::new("manifests");
/// The states that edit each path, by the path's digest.
pub const FILE_STATES: Table<(u64, StateId), ()> = Table::new("file states");
/// The tip of each named line of work other than the present one.
pub const LINES: Table<String, StateId> = Table::new("lines");
pub const MILESTONES: Table<String, StateId> = Table::new("milestones");

pub const CHANGES: Table<ChangeId, Change> = Table::new("changes");
/// Changes by their last edit.
pub const CHANGE_ORDER: Table<(StateId, Time, ChangeId), ()> = Table::new("change order");
/// How many changes end in each block of states, so that an old one's number needs no long walk.
pub const CHANGES_IN_BLOCK: Table<u64, u64> = Table::new("changes in block");
/// Where the edits of a change went when relabelling emptied it.
pub const FORWARDS: Table<ChangeId, ChangeId> = Table::new("forwards");

pub const TURNS: Table<TurnId, Turn> = Table::new("turns");
/// Turns by the last moment at which they can have written anything.
pub const TURN_ENDS: Table<(Time, TurnId), ()> = Table::new("turn ends");
/// Turns by digests of the ids that their agents know them by.
pub const TURN_NAMES: Table<u64, TurnId> = Table::new("turn names");
/// By the digest of agent and session id.
pub const SESSIONS: Table<u64, Session> = Table::new("sessions");
/// Each session's turns, by their start.
pub const SESSION_TURNS: Table<(u64, Time, TurnId), ()> = Table::new("session turns");

/// The present tree and the stat cache.
pub const FOLDERS: Table<ProjectPath, Folder> = Table::new("folders");
/// The folders that hold something that is neither recorded nor ignored.
pub const FOLDERS_WITH_GAPS: Table<ProjectPath, ()> = Table::new("folders with gaps");

pub(super) const CONTENTS: Table<ContentHash, Place> = Table::new("contents");
pub(super) const PACK_TAIL: Cell<Tail> = Cell::new("pack tail");
/// The numbers of the packs that `gc` has emptied.
pub(super) const RETIRED_PACKS: Table<u64, ()> = Table::new("retired packs");
/// Contents that the user had removed, and that are never stored again.
pub const FORGOTTEN: Table<ContentHash, ()> = Table::new("forgotten");
