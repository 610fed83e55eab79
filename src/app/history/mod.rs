//! The use cases that read the history, and the views of a change that other use cases share.

pub mod blame;
mod change_view;
pub mod changed_files;
pub mod diff;
pub mod file_history;
pub mod filter;
mod fold;
pub mod list;
pub mod milestone;
pub mod page;
mod resolve;
pub mod search;
pub mod sessions;
pub mod show;
mod shown_numbers;
pub mod timeline;
pub mod why;

pub use change_view::{
    CandidateView, ChangeInfo, ChangeView, FileView, InitFiles, StateView, TestView, read_change,
};
pub(crate) use resolve::is_known_path;
pub use resolve::{IfMoved, Side};
pub(super) use resolve::{resolve_change, resolve_point, resolve_state};
pub(super) use shown_numbers::forget_numbers;

pub use crate::engine::query::FileStatus;
pub use crate::text::{FileDiff, Hunk, Line, LineCounts, LineKind, Spans, WordPairing};
