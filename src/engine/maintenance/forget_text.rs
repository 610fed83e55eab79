//! Taking a text, such as a pasted secret, out of all the words that the history holds.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::gc::{self, hashes};
use super::traces;
use crate::engine::project::{self, Engine};
use crate::engine::query;
use crate::engine::record::{self, Worded};
use crate::model::{ContentHash, MASK, ProjectPath, TextDigest};
use crate::store::tables::{self, CURSORS, SUMMARIES, TEST_RESULTS};
use crate::store::{self, Key, Order, Snapshot, Table, Writer, unless_damaged};

/// A shorter text would be found inside ordinary words.
const SHORTEST_TEXT: usize = 4;

/// No prompt or reply is stored longer than this.
pub const LONGEST_FORGOTTEN_TEXT: usize = 256 << 10;

/// How many stored things quote a text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quotes {
    /// Turns, by their prompts or their reply.
    pub turns: usize,
    /// Checkpoints' messages, git's accounts of its moves, and test commands.
    pub messages: usize,
    pub summaries: usize,
}

/// Where a forgotten text still stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remains {
    /// The project's files of which some recorded version holds it.
    pub files: BTreeSet<ProjectPath>,
    /// whydid's own tables and files that hold it as a name or a setting.
    pub places: Vec<String>,
}

/// A text that is fit to be forgotten.
pub struct SecretText(String);

impl SecretText {
    /// Takes a text without the whitespace around it, which a shell or an editor may have added.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            text.len() >= SHORTEST_TEXT,
            "the text has fewer than {SHORTEST_TEXT} characters, so it would be masked inside other words"
        );
        ensure!(
            text.len() <= LONGEST_FORGOTTEN_TEXT,
            "the text is longer than any stored prompt, at over {} KiB\nhint: give only the secret",
            LONGEST_FORGOTTEN_TEXT >> 10
        );
        ensure!(!MASK.contains(text), "the text is part of the mask, {MASK}");
        Ok(Self(text.to_owned()))
    }

    /// Returns the text as it may have been pasted: with either line end, or inside a JSON string.
    /// The longest comes first, since it may hold another.
    fn spellings(&self) -> Vec<String> {
        let unix = self.0.replace("\r\n", "\n");
        let json = serde_json::Value::from(unix.as_str()).to_string();
        let in_json = json[1..json.len() - 1].to_owned();
        let mut spellings = vec![in_json, unix.replace('\n', "\r\n"), self.0.clone(), unix];
        spellings.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        spellings.dedup();
        spellings
    }
}

fn digests(spellings: &[String]) -> Result<Vec<TextDigest>> {
    let mut digests = Vec::new();
    for spelling in spellings {
        let mut salt = [0; 32];
        getrandom::fill(&mut salt)?;
        digests.push(TextDigest::of(spelling.as_bytes(), salt));
    }
    Ok(digests)
}

fn all_spellings(texts: &[SecretText]) -> Vec<String> {
    let mut spellings: Vec<_> = texts.iter().flat_map(SecretText::spellings).collect();
    spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    spellings
}

/// Counts what `forget_texts` would change.
pub fn quotes_of(engine: &Engine, texts: &[SecretText]) -> Result<Quotes> {
    let texts = digests(&all_spellings(texts))?;
    let mut quotes = Quotes::default();
    in_each_checkout(engine, |engine| {
        let snapshot = engine.snapshot()?;
        quotes.turns += masked_rows(&snapshot, tables::TURNS, &texts)?.len();
        quotes.messages += masked_rows(&snapshot, tables::CHANGES, &texts)?.len();
        quotes.messages += masked_rows(&snapshot, TEST_RESULTS, &texts)?.len();
        quotes.summaries += masked_rows(&snapshot, SUMMARIES, &texts)?.len();
        Ok(())
    })?;
    Ok(quotes)
}

/// Masks the texts in every stored prompt, reply, message and summary, and in all that come
/// later. Once this returns, the words that held them are in none of the store's files.
pub fn forget_texts(engine: &Engine, texts: &[SecretText]) -> Result<()> {
    let spellings = all_spellings(texts);
    in_each_checkout(engine, |engine| forget_spellings(engine, &spellings))
}

/// Runs `action` here, and then on the histories of the repository's other checkouts: a session
/// that works in several leaves its prompts in each.
fn in_each_checkout(engine: &Engine, mut action: impl FnMut(&Engine) -> Result<()>) -> Result<()> {
    action(engine)?;
    let worktrees =
        project::linked_worktrees(engine.location()).into_iter().map(|worktree| worktree.location);
    for location in worktrees.chain(project::parent_project(engine.location())) {
        if location.has_history() {
            Engine::open(&location.root, engine.user().clone())
                .and_then(|engine| action(&engine))
                .with_context(|| format!("in the checkout {}", location.root.display()))?;
        }
    }
    Ok(())
}

fn forget_spellings(engine: &Engine, spellings: &[String]) -> Result<()> {
    traces::ensure_no_outdated_copy(engine)?;
    let texts = digests(spellings)?;
    let mut writer = engine.store.write()?;
    let known = record::forgotten_texts(writer.snapshot())?;
    let mut new_texts = Vec::new();
    for (spelling, text) in spellings.iter().zip(&texts) {
        if !known.iter().any(|known| known.is_of(spelling.as_bytes())) {
            new_texts.push(text.clone());
        }
    }
    record::add_forgotten_texts(&mut writer, &new_texts)?;
    mask_rows(&mut writer, tables::TURNS, &texts)?;
    mask_rows(&mut writer, tables::CHANGES, &texts)?;
    mask_rows(&mut writer, TEST_RESULTS, &texts)?;
    mask_rows(&mut writer, SUMMARIES, &texts)?;
    writer.drop_undecodable(CURSORS)?;
    mask_rows(&mut writer, CURSORS, &texts)?;
    writer.commit()?;
    drop(writer);

    traces::empty_spool(engine)?;
    traces::edit_logs(engine, |log| {
        log.mask(&texts);
    })?;
    // Also when nothing was found: an earlier run may have been cut short just here.
    ensure!(traces::renew_database(engine)?, super::gc::NO_ROOM);
    Ok(())
}

/// Looks for a text in what `forget_texts` leaves as it is.
pub fn remains_of(engine: &Engine, text: &SecretText) -> Result<Remains> {
    let spellings = text.spellings();
    let holds = |bytes: &[u8]| spellings.iter().any(|spelling| bytes.contains_str(spelling));
    let mut remains = Remains { files: files_holding(&engine.snapshot()?, holds)?, places: vec![] };
    for table in store::tables_holding(&engine.store, text.0.as_bytes())? {
        remains.places.push(format!("the history's table of {table}"));
    }
    for entry in fs::read_dir(engine.location().dir())? {
        let path = entry?.path();
        let is_database = path.extension().is_some_and(|extension| extension == "redb");
        // Windows lets nobody read a lock, which holds no words.
        if path.is_file() && !is_database && fs::read(&path).is_ok_and(|bytes| holds(&bytes)) {
            remains.places.push(path.display().to_string());
        }
    }
    Ok(remains)
}

/// Returns the rows that quote any of the texts, as they read with them masked.
fn masked_rows<K: Key, V: Worded + DeserializeOwned>(
    snapshot: &Snapshot,
    table: Table<K, V>,
    texts: &[TextDigest],
) -> Result<Vec<(K, V)>> {
    let mut masked = Vec::new();
    for row in snapshot.rows(table, .., Order::Ascending)? {
        let (key, mut value) = row?;
        if value.mask(texts) {
            masked.push((key, value));
        }
    }
    Ok(masked)
}

/// Returns the paths that have had a version for which `holds` is true.
fn files_holding(
    snapshot: &Snapshot,
    holds: impl Fn(&[u8]) -> bool + Sync,
) -> Result<BTreeSet<ProjectPath>> {
    let mut versions: HashMap<ContentHash, BTreeSet<ProjectPath>> = HashMap::new();
    for state in gc::all_states(snapshot)? {
        for edit in state?.edits {
            for hash in hashes(&edit) {
                versions.entry(hash).or_default().insert(edit.path.clone());
            }
        }
    }
    for (path, entry) in query::current_tree(snapshot)? {
        versions.entry(entry.hash).or_default().insert(path);
    }
    let paths_if_held = |(hash, paths)| {
        let content = unless_damaged(store::read_blob(snapshot, hash))?;
        Ok(if content.is_some_and(|bytes| holds(&bytes)) { paths } else { BTreeSet::new() })
    };
    let found: Vec<_> = versions.into_par_iter().map(paths_if_held).collect::<Result<_>>()?;
    Ok(found.into_iter().flatten().collect())
}

fn mask_rows<K: Key, V: Worded + Serialize + DeserializeOwned>(
    writer: &mut Writer,
    table: Table<K, V>,
    texts: &[TextDigest],
) -> Result<()> {
    for (key, value) in masked_rows(writer.snapshot(), table, texts)? {
        writer.put(table, &key, &value)?;
    }
    Ok(())
}
