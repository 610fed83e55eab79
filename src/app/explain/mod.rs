//! The use cases that describe the history, with or without a model.

mod ai_status;
mod context;
mod export;
mod prompt;
mod recap;
mod summarize;
mod summary;

pub use ai_status::{AiStatusView, ai_status, try_ai_status};
pub use context::{DecisionView, Decisions, EditedFiles, decisions, remove_context, write_context};
pub use export::{IfExists, SaveOutcome, expand_home, export, save_export};
pub use prompt::{PromptRequest, agent_prompt, agent_prompt_by_name};
pub use recap::{ActivityView, ChurnView, LastTestView, RecapView, RiskyChange, recap};
pub use summarize::{
    BacklogTotals, RequestView, SummaryOutcome, summarize, summarize_backlog,
    summarize_in_background, summary_request,
};
pub use summary::{WriteUpRequest, write_up};

pub use crate::ai::{GeneratedText, Goal, WhenBusy};
pub use crate::reports::{Format as ExportFormat, Period, Style, Work, WrittenBy};
