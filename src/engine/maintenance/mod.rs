//! Looks after a history: reports on it, checks it, shrinks it, and takes things out of it.

mod consistency;
mod forget;
mod forget_plan;
mod forget_text;
mod gc;
mod preconditions;
mod prune;
mod prune_turns;
mod remains;
mod repair;
mod secret_text;
mod shrink;
mod state_rows;
mod status;
mod thin;
mod traces;
mod verify;

pub use forget::forget;
pub use forget_plan::{ForgetPlan, plan_forget};
pub use forget_text::{Quotes, count_quotes, forget_texts};
pub use gc::{GcReport, gc, make_room, thin_before};
pub use prune::changes_before;
pub use prune_turns::idle_turns_before;
pub use remains::{Remains, find_remains};
pub use repair::repair;
pub use secret_text::SecretText;
pub use status::{Status, project_status};
pub use verify::{Damage, VerifyReport, verify, verify_snapshot};
