//! Masks a text, such as a pasted secret, in every prompt, reply, message and summary.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};

use super::secret_text::SecretText;
use super::{preconditions, shrink, traces};
use crate::engine::project::{self, Engine};
use crate::engine::record::{self, Maskable};
use crate::model::TextDigest;
use crate::store::{Writer, tables};

/// Holds how many stored things quote a text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quotes {
    /// How many turns quote it, in a prompt or a reply.
    pub turns: usize,
    /// How many checkpoints' messages, git's accounts of its moves, and test commands quote it.
    pub messages: usize,
    pub summaries: usize,
}

/// Counts what [`forget_texts`] would change.
pub fn count_quotes(engine: &Engine, texts: &[SecretText]) -> Result<Quotes> {
    let digests = salted_digests(&all_spellings(texts))?;
    let mut quotes = Quotes::default();
    in_each_checkout(engine, |engine| {
        let snapshot = engine.snapshot()?;
        quotes.turns += record::masked_rows(&snapshot, tables::TURNS, &digests)?.len();
        quotes.messages += record::masked_rows(&snapshot, tables::CHANGES, &digests)?.len();
        quotes.messages += record::count_quoting_test_results(&snapshot, &digests)?;
        quotes.summaries += record::count_quoting_summaries(&snapshot, &digests)?;
        Ok(())
    })?;
    Ok(quotes)
}

/// Masks the texts in every stored prompt, reply, message and summary, and in all that come later.
/// Once this returns, the rows that held them are in none of the store's files.
pub fn forget_texts(engine: &Engine, texts: &[SecretText]) -> Result<()> {
    let spellings = all_spellings(texts);
    in_each_checkout(engine, |engine| forget_spellings(engine, &spellings))
}

/// Returns every spelling of every text. The longest comes first, since it may hold another.
fn all_spellings(texts: &[SecretText]) -> Vec<String> {
    let mut spellings: Vec<_> = texts.iter().flat_map(SecretText::spellings).collect();
    spellings.sort_by_key(|spelling| Reverse(spelling.len()));
    spellings
}

/// Returns a digest of each spelling, with a new random salt.
fn salted_digests(spellings: &[String]) -> Result<Vec<TextDigest>> {
    let mut digests = Vec::new();
    for spelling in spellings {
        let mut salt = [0; 32];
        getrandom::fill(&mut salt)?;
        digests.push(TextDigest::of(spelling.as_bytes(), salt));
    }
    Ok(digests)
}

/// Runs `action` on this history, and then on those of the repository's other checkouts. A session
/// that works in several leaves its prompts in each.
fn in_each_checkout(engine: &Engine, mut action: impl FnMut(&Engine) -> Result<()>) -> Result<()> {
    action(engine)?;
    let worktrees =
        project::linked_worktrees(engine.location()).into_iter().map(|worktree| worktree.location);
    for location in worktrees.chain(project::parent_project(engine.location())) {
        if location.has_history() {
            Engine::open(&location.root, engine.user().clone())
                .and_then(|other| action(&other))
                .with_context(|| format!("in the checkout {}", location.root.display()))?;
        }
    }
    Ok(())
}

/// Forgets the spellings in one history.
fn forget_spellings(engine: &Engine, spellings: &[String]) -> Result<()> {
    preconditions::ensure_no_outdated_copy(engine)?;
    let digests = salted_digests(spellings)?;
    let mut writer = engine.store.write()?;
    note_as_forgotten(&mut writer, spellings, &digests)?;
    record::mask_rows(&mut writer, tables::TURNS, &digests)?;
    record::mask_rows(&mut writer, tables::CHANGES, &digests)?;
    record::mask_test_results(&mut writer, &digests)?;
    record::mask_summaries(&mut writer, &digests)?;
    record::mask_cursors(&mut writer, &digests)?;
    writer.commit()?;
    drop(writer);

    traces::empty_spool(engine)?;
    traces::edit_logs(engine, |log| {
        log.mask(&digests);
    })?;
    // This runs even if nothing was found, since an earlier run may have been cut short just here.
    ensure!(traces::rewrite_database(engine)?, shrink::no_room_error());
    Ok(())
}

/// Stores the digest of each spelling that is not yet forgotten, so that it is never stored again.
fn note_as_forgotten(
    writer: &mut Writer,
    spellings: &[String],
    digests: &[TextDigest],
) -> Result<()> {
    let forgotten = record::forgotten_texts(writer.snapshot())?;
    let mut new_digests = Vec::new();
    for (spelling, digest) in spellings.iter().zip(digests) {
        if !forgotten.iter().any(|known| known.is_of(spelling.as_bytes())) {
            new_digests.push(digest.clone());
        }
    }
    record::add_forgotten_texts(writer, &new_digests)
}
