//! Looks after a history: checks it, shrinks it, and takes things out of it.

mod consistency;
mod forget;
mod forget_text;
mod gc;
mod prune;
mod status;
mod thin;
mod traces;
mod verify;

pub use forget::{Forgetting, forget, plan_forget};
pub use forget_text::{
    LONGEST_FORGOTTEN_TEXT, Quotes, Remains, SecretText, forget_texts, quotes_of, remains_of,
};
pub use gc::{Collected, gc, make_room, thin_before};
pub use prune::{changes_before, idle_turns_before};
pub use status::{Status, project_status};
pub use verify::{Damage, Verdict, repair, verify, verify_snapshot};
