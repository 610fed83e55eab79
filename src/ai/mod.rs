//! Asks a model, and decides what it may see.

mod api;
mod asking;
mod claude;
mod client;
mod codex;
mod explainer;
mod http;
mod prose;
mod provider;
mod redact;
mod request;
mod shareable;
mod summaries;
mod usage;

pub use asking::{GeneratedText, Goal, agent_prompt, ask, generate};
pub use explainer::Explainer;
pub use http::Server;
pub use prose::{
    brief, brief as shorten_to_line, markdown_block, markdown_code, markdown_text, plain, shorten,
};
pub use provider::Ai;
pub use request::{Request, Task};
pub use shareable::{Body, SharedFile, Sharing, new_sharing, secrets_in_env_versions};
pub use summaries::{
    AiStatus, WhenBusy, ai_status, summarize, summary_backlog, summary_request, work_off_backlog,
};
pub use usage::{erase_last_errors, forgive_failures};
