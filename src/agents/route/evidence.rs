//! Draws conclusions from the sets of values that were seen during a session.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::variables::Variables;
use crate::model::Fingerprint;

/// The reason for having no route when the evidence shows several.
pub const CHANGED_ROUTE: &str = "the session used more than one service, account or environment";
/// The reason for having no route when the client's login is not the session's.
pub const CHANGED_ACCOUNT: &str = "the client is no longer signed in to the session's account";

/// Returns the one value that was seen, if any, and fails if there were several.
pub fn only_value<T: Ord>(seen: &BTreeSet<T>) -> Result<Option<&T>> {
    ensure!(seen.len() <= 1, CHANGED_ROUTE);
    Ok(seen.first())
}

/// Returns the first of the `candidates` that has the fingerprint which the session's hooks saw.
pub fn find_by_fingerprint(
    seen: &BTreeSet<Fingerprint>,
    candidates: impl IntoIterator<Item = Variables>,
    fingerprint: impl Fn(&Variables) -> Result<Fingerprint>,
) -> Result<Variables> {
    let seen = only_value(seen)?.context("no hook saw the session's environment")?;
    for candidate in candidates {
        if fingerprint(&candidate)? == *seen {
            return Ok(candidate);
        }
    }
    bail!("the session had a service, a proxy or a key set that is not set the same here")
}
