//! How the history names Claude Code and its accounts.

use crate::model::digest;

/// Claude Code's id among the agents.
pub const NAME: &str = "claude";

/// Returns a digest of an account within one of its organisations, each of which is billed apart.
pub fn account_digest(account: &str, organization: &str) -> u64 {
    digest(&[account.as_bytes(), organization.as_bytes()])
}
