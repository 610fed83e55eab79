//! Reads the history. Every function takes a snapshot, and none writes.

mod blame;
mod changes;
mod current_dirs;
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
mod status;
mod summaries;
mod surviving;
mod test_results;
mod timeline;
mod turns;
mod uncommitted;
mod unfinished;
mod usage;

pub use blame::{FileEvent, FileHistory, current_text, file_history};
pub use changes::{
    Row, all_changes, change_count, change_ids, change_row, change_title, changes_beyond,
    find_change, get_change, oldest_change, undone_by,
};
pub use current_dirs::current_dirs;
pub use current_tree::{CurrentFiles, current_files, current_tree, unprotected_paths};
pub use diffs::{file_diffs, file_diffs_with};
pub use files::{
    FileChange, FileStatus, Run, change_files, combined_files, entry_bytes, files_between,
};
pub use numbering::{OrderKey, block_of, nth_change, number_of};
pub use refs::{check_name_is_free, list_branches, list_milestones};
pub use renames::{Arrivals, rename_sources};
pub use resolve::{
    Point, change_at, change_of, changes_from_to, resolve_change, resolve_point, state_before,
};
pub use search::{Filter, code_matches, find_changes, numbers_of, versions_named};
pub use sessions::{
    AgentStatus, agent_statuses, find_session, list_sessions, session_key, session_turns,
    session_work,
};
pub use states::{
    diff_states, edits_of, get_head, get_state, read_manifest, slot_at, states_between, tree_at,
};
pub use status::{Status, project_status};
pub use summaries::{failed_summaries, finished_at, get_summary};
pub use surviving::edit_survives;
pub use test_results::{key, last_test, results_of, test_at};
pub use timeline::{TimelineRow, timeline};
pub use turns::{get_turn, running_turns, turns_active_since};
pub use uncommitted::{Uncommitted, uncommitted_changes};
pub use unfinished::{all_unfinished, latest_unfinished};
pub use usage::{Usage, needs_room, size_limit};
