//! Adds to the history: scans the disk, takes in agents' events, labels edits and commits.
//!
//! Start at `record_disk`, which is one whole pass. `catch_up` has the watcher or this process make
//! one. Who owns an edit is decided in `attribution`; `turns` and `label` store what it decides.

mod agent_notice_text;
mod agent_notices;
mod backup;
mod begin;
mod budget;
mod catch_up;
mod change_order;
mod changes;
mod context_files;
mod dir_facts;
mod dir_plan;
mod dir_rows;
mod displaced;
mod forgotten;
mod git_moves;
mod init;
mod journal;
mod label;
mod late_writes;
mod milestones;
mod operation;
mod record_disk;
mod request;
mod routes;
mod scan;
mod sessions;
mod summaries;
mod test_results;
mod transaction;
mod transcripts;
mod turns;
mod unfinished;
mod worktrees;

pub use agent_notice_text::take_notice;
pub use agent_notices::drop_notices;
pub use backup::{clear_lost_at, lost_at, put_back};
pub use begin::begin;
pub use budget::{heavy_files, set_heavy_file_size};
pub use catch_up::{as_one_change, catch_up, checkpoint, report_events, wait_recorded};
pub use change_order::{list_change, recount_change_blocks, unlist_change};
pub use changes::{new_change, put_change};
pub use context_files::{
    DIR_NOTES_FILE, PROJECT_NOTES_FILE, background_sections, current_files_matching,
    is_context_file, is_notes_file, remove_sections, write_section,
};
pub use dir_facts::{drop_deleted_dirs, tracked_paths_changed};
pub use dir_plan::{dirs_at, time_returned_to};
pub use dir_rows::put_dir_row;
pub use displaced::{check_displaced, drop_displaced};
pub use forgotten::{Maskable, add_forgotten_texts, forgotten_texts, mask_rows, masked_rows};
pub use git_moves::blobs_in_project;
pub use init::{InitMode, Initialized, init_project};
pub use journal::{Settled, StepProgress, begin_journal, finish_journal, rewrite_for};
pub use late_writes::latest_undoable;
pub use milestones::{remove_milestone, set_milestone};
pub use record_disk::{Recorded, record_disk, record_scope, record_version, watched_until};
pub use request::{PathSet, RecordRequest};
pub use routes::{drop_unused_routes, route_evidence};
pub use summaries::{count_quoting_summaries, drop_summaries, mask_summaries, put_summary};
pub use test_results::{
    count_quoting_test_results, mask_test_results, retain_test_results, save_test_results,
    tested_states,
};
pub use transaction::Transaction;
pub use transcripts::{mask_cursors, note_turns_dropped, retain_cursor_replies};
pub use unfinished::set_unfinished;
pub use worktrees::{adopt_worktree, create_worktree_store};
