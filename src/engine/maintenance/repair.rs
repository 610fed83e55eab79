//! Repairs as much of a damaged history as can be worked out again. Nothing is deleted.

use std::path::Path;

use anyhow::Result;

use super::consistency::{self, Fix};
use super::verify;
use crate::engine::project::{self, Engine};
use crate::engine::record;
use crate::platform::Dir;
use crate::store::{self, Writer, tables};
use crate::worktree::read_path;

/// Rebuilds the index of contents from the packs, stores again each damaged content that a working
/// file still holds, and rebuilds the rows that can be derived from the states.
pub fn repair(engine: &Engine) -> Result<()> {
    store::mend_from_spare(&engine.location().store_dirs)?;
    if store::check_database(&engine.store)?.is_some() {
        store::salvage_database(&engine.store)?;
        project::update_backup(engine);
    }
    let mut writer = engine.store.write()?;
    store::reindex(&mut writer)?;
    store::recover_pack_tail(&mut writer)?;
    store_again_from_working_files(&writer, engine.root())?;
    writer.commit()?;
    for fix in consistency::check_consistency(writer.snapshot())?.fixes {
        apply_fix(&mut writer, fix)?;
    }
    record::recount_change_blocks(&mut writer)?;
    writer.commit()
}

/// Stores each damaged content again, if a file at one of its paths still has just those bytes.
fn store_again_from_working_files(writer: &Writer, root: &Path) -> Result<()> {
    let root = Dir::open(root)?;
    for damage in verify::verify_snapshot(writer.snapshot())?.damaged {
        for path in &damage.paths {
            if let Ok(Some((entry, bytes))) = read_path(&root, path)
                && entry.hash == damage.hash
            {
                store::put_blob(writer, &bytes, None)?;
            }
        }
    }
    Ok(())
}

fn apply_fix(writer: &mut Writer, fix: Fix) -> Result<()> {
    match fix {
        Fix::IndexEdit(key) => writer.put(tables::FILE_STATES, &key, &()),
        Fix::ListChange(key) => record::list_change(writer, key),
        Fix::UnlistChange(key) => record::unlist_change(writer, key),
        Fix::RewriteManifest(state, bytes) => {
            let hash = store::put_blob(writer, &bytes, None)?;
            writer.put(tables::MANIFESTS, &state, &hash)
        }
    }
}
