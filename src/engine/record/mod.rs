//! Adds to the history: scans the disk, takes in agents' events, labels edits and commits.

mod agent_notices;
mod begin;
mod budget;
mod change_order;
mod context_files;
mod displaced;
mod folder_facts;
mod folder_rows;
mod forgotten;
mod git_moves;
mod init;
mod journal;
mod label;
mod milestones;
mod recording;
mod routes;
mod scan;
mod sessions;
mod summaries;
mod test_results;
mod tool_runs;
mod transaction;
mod transcripts;
mod turns;
mod unfinished;

pub use agent_notices::take_notice;
pub use begin::begin;
pub use change_order::{recount, set_listed};
pub use context_files::{
    CURSOR_RULE, FOLDER_NOTES, INSTRUCTION_FILES, PROJECT_NOTES, background_sections,
    current_files_named, is_context_file, is_notes_file, remove_sections, write_section,
};
pub use displaced::{check_displaced, drop_displaced, latest_undoable, record_version};
pub use folder_facts::{drop_gone_folders, folders_at, time_returned_to, tracked_paths_changed};
pub use folder_rows::put_folder;
pub use forgotten::{Worded, add_forgotten_texts, forgotten_texts};
pub use init::{Setup, init};
pub use journal::{NOTHING_CHANGED, Progress, rewrite_for, settle_journal};
pub use label::{new_change, put_change};
pub use milestones::{remove_milestone, set_milestone};
pub use recording::{
    PathSet, RecordRequest, Recorded, as_one_change, catch_up, checkpoint, record_disk,
    report_events, save_edits, wait_recorded, watched_until,
};
pub use routes::{drop_unused_routes, route_evidence};
pub use scan::scan_disk;
pub use summaries::{drop_summaries, put_summary};
pub use test_results::save_test_results;
pub use transaction::Transaction;
pub use unfinished::set_unfinished;
