//! Collects the values that must be masked wherever they appear: from the environment, from the
//! project's files of secrets, and from the changes that are about to be shown.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use regex::bytes::Regex;

use super::explainer::Explainer;
use super::redact::{self, Excerpt, KnownSecrets, TextKind};
use crate::config::UserEnv;
use crate::engine::query::{self, FileChange};
use crate::engine::record;
use crate::model::{Cause, Change, ContentHash, Entry};
use crate::store::{self, Snapshot};
use crate::text;

const KEY_VARIABLES: [&str; 4] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"];

/// A shorter key is a stand-in for a local model, and may be an ordinary word.
const MIN_KEY_BYTES: usize = 8;

/// The most bytes that are read of a file of secrets on disk.
const MAX_READ_BYTES: u64 = 2 << 20;

/// Secrets are learned from this many of a change's files.
const MAX_SEARCHED_FILES: usize = 50;

/// Secrets are not learned from a larger file, unless it is a `.env` file.
const MAX_SEARCHED_BYTES: u64 = 128 << 10;

/// Returns the API keys that this process was given.
pub(super) fn exported_keys(env: &UserEnv) -> KnownSecrets {
    let mut known = KnownSecrets::default();
    for name in KEY_VARIABLES {
        if let Some(key) = env.var(name)
            && key.len() >= MIN_KEY_BYTES
        {
            known.add(key.as_bytes());
        }
    }
    known
}

/// Returns the exported keys, the secrets in the project's files of secrets, and those in every
/// recorded version of its `.env` files.
pub(super) fn project_secrets(explainer: &Explainer, snapshot: &Snapshot) -> Result<KnownSecrets> {
    let mut known = exported_keys(&explainer.env);
    for path in record::current_files_matching(snapshot, redact::is_secret_file)? {
        // Most are ignored, so only the disk has them.
        let text = read_start(&path.on_disk(explainer.engine.root()))?;
        if redact::is_env_file(&path) {
            known.add_env_file(&text);
        } else if text.len() as u64 <= MAX_SEARCHED_BYTES && !text::is_binary(&text) {
            known.add_found_in(&Excerpt::whole(&text, TextKind::Config));
        }
    }
    for entry in edited_env_versions(snapshot)? {
        // A version that has been forgotten has no values left to learn.
        known.add_env_file(&store::read_blob(snapshot, entry.hash).unwrap_or_default());
    }
    Ok(known)
}

/// Reads the start of a regular file. Anything else, or a file that cannot be opened, is empty.
fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    // Opening a pipe would hang.
    if path.is_file()
        && let Ok(file) = File::open(path)
    {
        file.take(MAX_READ_BYTES).read_to_end(&mut text)?;
    }
    Ok(text)
}

/// Returns the secrets in those of `contents` that are versions of `.env` files.
///
/// Redaction knows these only from the versions themselves. So before the versions are forgotten,
/// their secrets must be masked in every stored text, or quotations of them would be let through.
pub fn secrets_in_env_versions(
    snapshot: &Snapshot,
    contents: &HashSet<ContentHash>,
) -> Result<BTreeSet<String>> {
    let mut versions = edited_env_versions(snapshot)?;
    for path in record::current_files_matching(snapshot, redact::is_env_file)? {
        versions.extend(query::current_files(snapshot).slot(&path)?.entry());
    }
    let mut secrets = BTreeSet::new();
    for entry in versions.into_iter().filter(|entry| contents.contains(&entry.hash)) {
        // A damaged version has no secrets left to read.
        let text = store::read_blob(snapshot, entry.hash).unwrap_or_default();
        secrets.extend(redact::secrets_in_env_file(&text));
    }
    Ok(secrets)
}

/// Returns every version of a `.env` file that stands on either side of an edit.
fn edited_env_versions(snapshot: &Snapshot) -> Result<Vec<Entry>> {
    let prefilter = Regex::new(r"(?i-u)\.(?:env|dev\.vars|flaskenv)")?;
    Ok(query::versions_named(snapshot, &prefilter, redact::is_env_file)?.into_iter().collect())
}

/// Returns the secrets that the changes' prompts, replies and changed lines declare.
pub(super) fn declared_in(snapshot: &Snapshot, changes: &[Change]) -> Result<KnownSecrets> {
    changes
        .par_iter()
        .map(|change| declared_in_change(snapshot, change))
        .try_reduce(KnownSecrets::default, |all, more| Ok(all.merged(more)))
}

fn declared_in_change(snapshot: &Snapshot, change: &Change) -> Result<KnownSecrets> {
    let mut secrets = KnownSecrets::default();
    for id in change.cause.turns() {
        let turn = query::get_turn(snapshot, *id)?;
        for text in turn.prompts.iter().chain(&turn.reply) {
            secrets.add_found_in(&Excerpt::whole(text.as_bytes(), TextKind::Prose));
        }
    }
    if !matches!(change.cause, Cause::Init { .. }) {
        for file in query::change_files(snapshot, change)?.iter().take(MAX_SEARCHED_FILES) {
            add_from_changed_lines(&mut secrets, snapshot, file);
        }
    }
    Ok(secrets)
}

/// Adds the secrets in and around the changed lines of one file.
fn add_from_changed_lines(secrets: &mut KnownSecrets, snapshot: &Snapshot, file: &FileChange) {
    let kind = TextKind::of(&file.path);
    if kind == TextKind::Labels {
        return;
    }
    for run in &file.runs {
        if let Some(old) = searchable_text(snapshot, run.before)
            && let Some(new) = searchable_text(snapshot, run.after)
        {
            let hunks = text::diff(&old, &new, 0);
            for excerpt in Excerpt::of_hunks(&old, &new, kind, &hunks) {
                secrets.add_found_in(&excerpt);
            }
        }
    }
}

/// Returns a version's bytes, unless it is too large, binary or unreadable. An absent file is empty.
fn searchable_text(snapshot: &Snapshot, entry: Option<Entry>) -> Option<Vec<u8>> {
    if let Some(entry) = entry
        && store::blob_size(snapshot, entry.hash).ok()? > MAX_SEARCHED_BYTES
    {
        return None;
    }
    query::entry_bytes(snapshot, entry).ok().filter(|bytes| !text::is_binary(bytes))
}
