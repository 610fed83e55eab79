//! Reads the history. Nothing in this module writes or takes the lock.

mod agents;
mod blame;
mod change_rows;
mod changes;
mod current_tree;
mod diffs;
mod files;
mod lineage;
mod numbering;
mod refs;
mod renames;
mod resolve;
mod search;
mod sessions;
mod states;
mod summaries;
mod surviving;
mod test_results;
mod timeline;
mod titles;
mod turns;
mod uncommitted;
mod undos;
mod unfinished;
mod usage;

pub use agents::{AgentStatus, agent_statuses};
pub use blame::{FileEvent, FileHistory, current_text, file_history};
pub use change_rows::{ChangeRow, HAND_AUTHOR, change_row};
pub use changes::{
    OrderKey, all_changes, change_count, change_ids, change_ids_in, changes_beyond, find_change,
    get_change, oldest_change,
};
pub use current_tree::{
    CurrentFiles, current_dirs, current_files, current_tree, dir_rows, unprotected_paths,
};
pub use diffs::{file_diffs, file_diffs_with};
pub use files::{
    EditRun, FileChange, FileStatus, change_files, combined_files, entry_bytes, files_between,
};
pub use numbering::{block_of, nth_change, number_of, numbers_of};
pub use refs::{Milestone, check_name_is_free, list_branches, list_milestones};
pub use renames::{RenameCandidates, rename_sources};
pub use resolve::{
    Point, change_at, change_of, changes_from_to, resolve_change, resolve_point, state_before,
};
pub use search::{ChangeFilter, CodeMatch, code_matches, find_changes, versions_named};
pub use sessions::{
    SessionWork, find_session, list_sessions, session_key, session_turns, session_work,
};
pub use states::{
    all_states, diff_states, edits_of, get_head, get_state, previous_state, read_manifest, slot_at,
    states_between, states_newest_first, tree_at,
};
pub use summaries::{failed_summaries, finished_at, get_summary};
pub use surviving::edit_survives;
pub use test_results::{last_test, test_at, test_command_key, test_results_of};
pub use timeline::{TimelineRow, timeline};
pub use titles::change_title;
pub use turns::{get_turn, running_turns, turns_active_since};
pub use uncommitted::{Uncommitted, uncommitted_changes};
pub use undos::undone_by;
pub use unfinished::{all_unfinished, latest_unfinished};
pub use usage::{DiskUsage, disk_usage, needs_room, size_limit};
