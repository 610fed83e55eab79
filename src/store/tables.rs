//! Every table of a history. No table can be declared anywhere else.
//!
//! Values are encoded by position, so any edit to a type named here, or to one inside it, makes a new
//! format: see `migrations.rs`. A new table does not. `snapshots/format-N.txt` holds the shapes.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::Key;
use super::pack::{RecordLocation, Tail};
use super::rows::{DirFacts, DisplacedFile, LastSeen, ReflogProgress, ReplacedEntry};
use super::table::{Cell, Role, Table};
use crate::model::{
    Change, ChangeId, ContentHash, DirRow, Head, Journal, ProjectPath, RouteEvidence, Session,
    State, StateId, Summary, TestResult, TextDigest, Time, TranscriptCursor, Turn, TurnId,
    Unfinished,
};

/// Does something with each table and cell in turn, knowing its types. See [`visit_all`].
pub(super) trait Visitor {
    fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>);

    fn cell<V: Serialize + DeserializeOwned>(&mut self, cell: Cell<V>);
}

/// Declares the tables and cells, and [`visit_all`], so that neither list can lack one.
macro_rules! schema {
    (
        tables { $($(#[$table_doc:meta])* $table_vis:vis $table:ident: <$key:ty, $value:ty> = $name:literal, $role:ident;)* }
        cells { $($(#[$cell_doc:meta])* $cell_vis:vis $cell:ident: <$content:ty> = $cell_name:literal, $cell_role:ident;)* }
    ) => {
        $($(#[$table_doc])* $table_vis const $table: Table<$key, $value> = Table::new($name, Role::$role);)*
        $($(#[$cell_doc])* $cell_vis const $cell: Cell<$content> = Cell::new($cell_name, Role::$cell_role);)*

        /// Shows every table and cell to `visitor`.
        pub(super) fn visit_all(visitor: &mut impl Visitor) {
            $(visitor.table($table);)*
            $(visitor.cell($cell);)*
        }
    };
}

schema! {
    tables {
        /// Every recorded state of the project.
        pub STATES: <StateId, State> = "states", Record;
        /// The whole tree at some states, stored as a blob.
        pub MANIFESTS: <StateId, ContentHash> = "manifests", Derived;
        /// The states that edit each path, by the path's digest.
        pub FILE_STATES: <(u64, StateId), ()> = "file states", Derived;
        /// The tip of each branch other than the current one.
        pub BRANCHES: <String, StateId> = "lines", Record;
        /// The state that each milestone names.
        pub MILESTONES: <String, StateId> = "milestones", Record;
        /// The result of each test run, by the state and the digest of the command.
        pub TEST_RESULTS: <(StateId, u64), TestResult> = "test results", Record;

        /// Every change, by its id.
        pub CHANGES: <ChangeId, Change> = "changes", Record;
        /// Changes by their last edit.
        pub CHANGE_ORDER: <(StateId, Time, ChangeId), ()> = "change order", Derived;
        /// How many changes end in each block of states, so that an old one's number needs no long walk.
        pub CHANGES_IN_BLOCK: <u64, u64> = "changes in block", Derived;
        /// Where the edits of a change went when relabelling emptied it.
        pub FORWARDS: <ChangeId, ChangeId> = "forwards", Record;
        /// The summary of each change that has one.
        pub SUMMARIES: <ChangeId, Summary> = "summaries", Record;
        /// How often a change's summary has been asked for in vain.
        pub FAILED_SUMMARIES: <ChangeId, u32> = "failed summaries", Cache;
        /// The entries of git's index that each undo replaced.
        pub REPLACED_ENTRIES: <ChangeId, Vec<ReplacedEntry>> = "replaced index entries", Record;

        /// Every turn of an agent, by its id.
        pub TURNS: <TurnId, Turn> = "turns", Record;
        /// Turns by the last moment at which they can have written anything.
        pub TURN_ENDS: <(Time, TurnId), ()> = "turn ends", Record;
        /// Turns by digests of the ids that their agents know them by.
        pub TURN_NAMES: <u64, TurnId> = "turn names", Record;
        /// Every session, by the digest of its agent and session id.
        pub SESSIONS: <u64, Session> = "sessions", Record;
        /// Each session's turns, by their start.
        pub SESSION_TURNS: <(u64, Time, TurnId), ()> = "session turns", Record;
        /// What is known of each session's service and account, by the session's key.
        pub ROUTES: <u64, RouteEvidence> = "session routes", Record;
        /// The operations that each session's agent is yet to be told of.
        pub PENDING_NOTICES: <(u64, ChangeId), ()> = "untold operations", Record;
        /// When each agent was last heard from, by its name.
        pub LAST_SEEN: <String, LastSeen> = "agents", Cache;
        /// How far each transcript has been read, by the digest of its path.
        pub CURSORS: <u64, TranscriptCursor> = "transcript cursors", Cache;

        /// A row for each directory. Together they are the current tree and the stat cache.
        pub DIR_ROWS: <ProjectPath, DirRow> = "folders", Record;
        /// The directories that hold something that is neither recorded nor ignored.
        pub DIRS_WITH_UNPROTECTED: <ProjectPath, ()> = "folders with gaps", Record;
        /// What states do not say about each directory.
        pub DIR_FACTS: <ProjectPath, DirFacts> = "folder facts", Cache;
        /// The last facts of each directory that was removed, by when that was seen.
        pub DELETED_DIRS: <(Time, ProjectPath), DirFacts> = "gone folders", Cache;
        /// The space that each file's large versions take.
        pub HEAVY_FILES: <ProjectPath, u64> = "heavy files", Cache;

        /// The index of the packs: where each blob's record lies.
        pub BLOB_INDEX: <ContentHash, RecordLocation> = "contents", Derived;
        /// The numbers of the packs that `gc` has emptied.
        pub(super) RETIRED_PACKS: <u64, ()> = "retired packs", Record;
        /// The blobs that the user had removed, and that are never stored again.
        pub FORGOTTEN: <ContentHash, ()> = "forgotten", Record;
        /// Digests of the texts that the user had removed, in the order in which that happened. Masking
        /// a new report of an old prompt in that order gives the very text that is stored, so the
        /// two are still known for the same prompt.
        pub FORGOTTEN_TEXTS: <u64, TextDigest> = "forgotten texts", Record;
    }
    cells {
        /// Where the history stands now. It is missing until the first snapshot is complete.
        pub HEAD: <Head> = "head", Record;
        /// Counts commits, so that a display can tell cheaply when to reload.
        pub REVISION: <u64> = "revision", Record;
        /// The format that a migration wrote this database in. Missing if none did.
        pub(super) MIGRATED_TO: <u64> = "migrated to", Record;
        /// The operation that is writing the project's files, or died doing so.
        pub JOURNAL: <Journal> = "journal", Record;
        /// The latest operation that was cut short.
        pub UNFINISHED: <Unfinished> = "unfinished", Record;
        /// The operations that were cut short before it, oldest first.
        pub EARLIER_UNFINISHED: <Vec<Unfinished>> = "earlier unfinished", Record;
        /// The replaced files that are still looked at, newest first.
        pub DISPLACED: <Vec<DisplacedFile>> = "displaced files", Record;
        /// How far HEAD's reflog has been read.
        pub REFLOG_PROGRESS: <ReflogProgress> = "reflog progress", Cache;
        /// The store's size after the first snapshot, which the budget comes on top of.
        pub FIRST_SNAPSHOT: <u64> = "first snapshot bytes", Record;
        /// When `.whydid/` went, until the files that went with it have been recovered.
        pub LOST_AT: <Time> = "lost at", Record;
        /// The latest time before which `gc` has dropped the turns.
        pub DROPPED_BEFORE: <Time> = "turns dropped before", Record;
        /// Where the last indexed record ends.
        pub(super) PACK_TAIL: <Tail> = "pack tail", Record;
    }
}
