//! The use cases that describe the history, with or without a model.

mod ai_status;
mod context;
mod export;
mod prompt;
mod recap;
mod summary;

pub use ai_status::{AiStatusView, ai_status};
pub use context::{DecisionView, Decisions, EditedFiles, decisions, remove_context, write_context};
pub use export::{IfExists, SaveOutcome, expand_home, export, save_export};
pub use prompt::{PromptRequest, agent_prompt};
pub use recap::{ActivityView, ChurnView, LastTestView, RecapView, RiskyChange, recap};
pub use summary::{WriteUpRequest, write_up};

pub use crate::ai::{GeneratedText, Goal};
pub use crate::reports::{Format as ExportFormat, Period, Style, Work, WrittenBy};
