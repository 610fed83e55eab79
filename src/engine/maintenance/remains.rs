//! Looks for a forgotten text in the places where it cannot be masked.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::Result;
use bstr::ByteSlice;
use rayon::prelude::*;

use super::secret_text::SecretText;
use super::state_rows;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{ContentHash, ProjectPath};
use crate::store::{self, Snapshot, none_if_damaged};

/// Holds the places where a forgotten text still is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remains {
    /// The project's files of which some recorded version holds the text.
    pub files: BTreeSet<ProjectPath>,
    /// whydid's own tables and files that hold the text, as a name or a setting.
    pub places: Vec<String>,
}

/// Looks for a text in all that forgetting it leaves as it is.
pub fn find_remains(engine: &Engine, text: &SecretText) -> Result<Remains> {
    let spellings = text.spellings();
    let holds_text = |bytes: &[u8]| spellings.iter().any(|spelling| bytes.contains_str(spelling));
    let files = paths_with_version(&engine.snapshot()?, holds_text)?;

    let mut places = Vec::new();
    for table in store::tables_holding(&engine.store, text.as_str().as_bytes())? {
        places.push(format!("the history's table of {table}"));
    }
    for entry in fs::read_dir(engine.location().dir())? {
        let path = entry?.path();
        let is_database = path.extension().is_some_and(|extension| extension == "redb");
        // A file that cannot be read is passed over: Windows lets nobody read a lock, which holds no text.
        if path.is_file() && !is_database && fs::read(&path).is_ok_and(|bytes| holds_text(&bytes)) {
            places.push(path.display().to_string());
        }
    }
    Ok(Remains { files, places })
}

/// Returns the paths that have had a version whose bytes pass a test. Each content is read once.
fn paths_with_version(
    snapshot: &Snapshot,
    passes: impl Fn(&[u8]) -> bool + Sync,
) -> Result<BTreeSet<ProjectPath>> {
    let mut paths_by_content: HashMap<ContentHash, BTreeSet<ProjectPath>> = HashMap::new();
    for state in query::all_states(snapshot)? {
        for edit in state?.edits {
            for hash in state_rows::hashes_of(&edit) {
                paths_by_content.entry(hash).or_default().insert(edit.path.clone());
            }
        }
    }
    for (path, entry) in query::current_tree(snapshot)? {
        paths_by_content.entry(entry.hash).or_default().insert(path);
    }
    let found = paths_by_content
        .into_par_iter()
        .map(|(hash, paths)| {
            let bytes = none_if_damaged(store::read_blob(snapshot, hash))?;
            Ok(if bytes.is_some_and(|bytes| passes(&bytes)) { paths } else { BTreeSet::new() })
        })
        .collect::<Result<Vec<_>>>()?;
    Ok(found.into_iter().flatten().collect())
}
