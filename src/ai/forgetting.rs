//! The part of forgetting that needs the redaction rules, or concerns a model's errors.

use anyhow::Result;

use super::explainer::Explainer;
use super::redact;
use super::usage::Usage;
use crate::engine::maintenance::{self, Collected, Forgetting, SecretText};
use crate::engine::{query, record};
use crate::model::Time;
use crate::store;

/// Returns the secrets in the versions of `.env` files that are about to be forgotten. Redaction
/// knows them only from those versions, so without them it would let their quotations through.
pub fn secrets_held(explainer: &Explainer, plan: &Forgetting) -> Result<Vec<SecretText>> {
    let snapshot = explainer.engine.snapshot()?;
    let mut versions = super::shareable::env_versions(&snapshot)?;
    for path in record::current_files_named(&snapshot, redact::is_env_file)? {
        versions.extend(query::current_files(&snapshot).slot(&path)?.entry());
    }
    let mut secrets = std::collections::BTreeSet::new();
    for entry in versions.into_iter().filter(|entry| plan.contents.contains(&entry.hash)) {
        // A damaged version has no secrets left to read.
        secrets.extend(redact::secrets_in_env_file(
            &store::read_blob(&snapshot, entry.hash).unwrap_or_default(),
        ));
    }
    Ok(secrets.iter().filter_map(|secret| SecretText::new(secret).ok()).collect())
}

/// Masks the texts in all that whydid has stored of what users, agents and models said.
pub fn forget_texts_everywhere(explainer: &Explainer, texts: &[SecretText]) -> Result<()> {
    if texts.is_empty() {
        return Ok(());
    }
    maintenance::forget_texts(explainer.engine, texts)?;
    drop_model_errors(explainer)
}

/// Shrinks the history, after dropping the changes and turns from before `prune_before`.
pub fn gc_with_errors(explainer: &Explainer, prune_before: Option<Time>) -> Result<Collected> {
    let collected = maintenance::gc(explainer.engine, prune_before)?;
    if collected.pruned_changes + collected.pruned_turns > 0 {
        drop_model_errors(explainer)?;
    }
    Ok(collected)
}

/// Drops the wording of each service's last error, which may quote a request.
fn drop_model_errors(explainer: &Explainer) -> Result<()> {
    if Usage::read(&explainer.outside).is_ok_and(|usage| !usage.failing.is_empty()) {
        Usage::update(&explainer.outside, |usage| {
            for failing in usage.failing.values_mut() {
                failing.last_error = "its error was removed along with part of a history".into();
            }
        })?;
    }
    Ok(())
}
