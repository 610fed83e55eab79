//! The part of forgetting that needs the redaction rules, or concerns a model's errors.

use anyhow::Result;

use super::{Explainer, Usage, redact};
use crate::engine::{Collected, Forgetting, SecretText};
use crate::model::Time;

impl Explainer<'_> {
    /// Returns the secrets in the versions of `.env` files that are about to be forgotten. Redaction
    /// knows them only from those versions, so without them it would let their quotations through.
    pub fn secrets_held(&self, plan: &Forgetting) -> Result<Vec<SecretText>> {
        let history = self.engine.history()?;
        let mut versions = super::shareable::env_versions(&history)?;
        for path in history.present_files_named(redact::is_env_file)? {
            versions.extend(history.present().slot(&path)?.entry());
        }
        let mut secrets = std::collections::BTreeSet::new();
        for entry in versions.into_iter().filter(|entry| plan.contents.contains(&entry.hash)) {
            // A damaged version has no secrets left to read.
            secrets.extend(redact::secrets_in_env_file(
                &history.content(entry.hash).unwrap_or_default(),
            ));
        }
        Ok(secrets.iter().filter_map(|secret| SecretText::new(secret).ok()).collect())
    }

    /// Masks the texts in all that whydid has stored of what users, agents and models said.
    pub fn forget_texts(&self, texts: &[SecretText]) -> Result<()> {
        if texts.is_empty() {
            return Ok(());
        }
        self.engine.forget_texts(texts)?;
        self.drop_model_errors()
    }

    /// Shrinks the history, after dropping the changes and turns from before `prune_before`.
    pub fn gc(&self, prune_before: Option<Time>) -> Result<Collected> {
        let collected = self.engine.gc(prune_before)?;
        if collected.pruned_changes + collected.pruned_turns > 0 {
            self.drop_model_errors()?;
        }
        Ok(collected)
    }

    /// Drops the wording of each service's last error, which may quote a request.
    fn drop_model_errors(&self) -> Result<()> {
        if Usage::read(&self.outside).is_ok_and(|usage| !usage.failing.is_empty()) {
            Usage::update(&self.outside, |usage| {
                for failing in usage.failing.values_mut() {
                    failing.last_error =
                        "its error was removed along with part of a history".into();
                }
            })?;
        }
        Ok(())
    }
}
