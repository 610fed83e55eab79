//! Asks a model, and decides what it may see.
//!
//! Whatever is sent takes one path:
//! 1. `material` reads the changes from the history, with their files as `shareable` allows;
//! 2. `request` has `routing` pick the recipient, and builds the only text that is sent, with the
//!    secrets masked by `redact`;
//! 3. `client` counts the request against the monthly limit, and hands it to one of `providers`.

mod agent_prompt;
mod backlog;
mod client;
mod explainer;
mod generate;
mod http;
mod markdown;
mod material;
mod prose;
mod providers;
mod question;
mod redact;
mod request;
mod routing;
mod secrets;
mod shareable;
mod status;
mod summarize;
mod task;
mod usage;

pub use agent_prompt::{Goal, agent_prompt};
pub use backlog::{Backlog, WhenBusy, summary_backlog, work_off_backlog};
pub use explainer::Explainer;
pub use generate::{GeneratedText, generate};
pub use http::Server;
pub use markdown::{markdown_block, markdown_code, markdown_text};
pub use material::turn_of;
pub use prose::{shorten, shorten_to_line};
pub use question::ask;
pub use request::Request;
pub use secrets::secrets_in_env_versions;
pub use shareable::{Body, SharedFile, SharedFiles, Sharing};
pub use status::{AiStatus, ai_status};
pub use summarize::{summarize, summary_request};
pub use task::Task;
pub use usage::{erase_last_errors, forgive_failures};
