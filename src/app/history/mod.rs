//! The use cases that read the history, and the views of a change that other use cases share.

mod caller;
mod change_view;
mod resolve;
mod shown_numbers;

pub use caller::{Caller, Notice};
pub use change_view::{
    CandidateView, ChangeInfo, ChangeView, FileView, InitFiles, StateView, TestView, summary_fields,
};
pub use resolve::{IfMoved, Side};
pub(crate) use resolve::{is_known_path, resolve_change, resolve_point, resolve_state};
pub(crate) use shown_numbers::{forget_numbers, remember_numbers};

pub use crate::engine::query::FileStatus;
pub use crate::text::{FileDiff, Hunk, Line, LineCounts, LineKind, Spans, WordPairing};
