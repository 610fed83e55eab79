//! Methods of `Repository` that are functions of `git`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use super::git::{
    self, BlobChange, Checkout, Dirty, GitTimedOut, HeadMove, Repository, StagedFiles,
};
use crate::model::{IndexEntry, ProjectPath, ReflogCursor};

impl Repository {
    #[deprecated(note = "use `worktree::git::is_tracked(&repository, file)`")]
    pub fn tracks(&self, file: &Path) -> bool {
        git::is_tracked(self, file)
    }

    #[deprecated(note = "use `worktree::git::linked_checkouts(&repository)`")]
    pub fn linked_checkouts(&self) -> Vec<Checkout> {
        git::linked_checkouts(self)
    }

    #[deprecated(note = "use `worktree::git::dirty_files(&repository, root)`")]
    pub fn dirty_files(&self, root: &Path) -> Option<Vec<Dirty>> {
        git::dirty_files(self, root)
    }

    #[deprecated(note = "use `worktree::git::staged_files(&repository)`")]
    pub fn staged_files(&self) -> Result<StagedFiles> {
        git::staged_files(self)
    }

    #[deprecated(note = "use `worktree::git::index_entries(&repository, paths)`")]
    pub fn index_entries(
        &self,
        paths: &[&ProjectPath],
    ) -> Result<BTreeMap<ProjectPath, IndexEntry>> {
        git::index_entries(self, paths)
    }

    #[deprecated(note = "use `worktree::git::read_blobs(&repository, ids)`")]
    pub fn read_blobs(&self, ids: &BTreeSet<&str>) -> Result<HashMap<String, Vec<u8>>> {
        git::read_blobs(self, ids)
    }

    #[deprecated(note = "use `worktree::git::write_blobs(&repository, blobs)`")]
    pub fn write_blobs(&self, blobs: &[&[u8]]) -> Result<Vec<String>> {
        git::write_blobs(self, blobs)
    }

    #[deprecated(note = "use `worktree::git::filtered_blob_id(&repository, path, bytes)`")]
    pub fn filtered_id(&self, path: &ProjectPath, bytes: &[u8]) -> Result<String> {
        git::filtered_blob_id(self, path, bytes)
    }

    #[deprecated(note = "use `worktree::git::write_filtered_blob(&repository, path, bytes)`")]
    pub fn write_filtered(&self, path: &ProjectPath, bytes: &[u8]) -> Result<String> {
        git::write_filtered_blob(self, path, bytes)
    }

    #[deprecated(note = "use `worktree::git::wait_for_index_lock(&repository)`")]
    pub fn wait_for_index(&self) -> bool {
        git::wait_for_index_lock(self)
    }

    #[deprecated(note = "use `worktree::git::update_index(&repository, entries, id_length)`")]
    pub fn update_index(
        &self,
        entries: &[(&ProjectPath, Option<&IndexEntry>)],
        id_length: usize,
    ) -> Result<()> {
        git::update_index(self, entries, id_length)
    }

    #[deprecated(note = "use `worktree::git::head_moves(&repository, cursor)`")]
    pub fn head_moves(&self, cursor: &mut ReflogCursor) -> Vec<HeadMove> {
        git::head_moves(self, cursor)
    }

    #[deprecated(note = "use `worktree::git::head_moves_since(&repository, commit)`")]
    pub fn head_moves_since(&self, commit: Option<&str>) -> Vec<HeadMove> {
        git::head_moves_since(self, commit)
    }

    #[deprecated(note = "use `worktree::git::blobs_changed_by(&repository, head_move)`")]
    pub fn blobs_changed_by(&self, head_move: &HeadMove) -> Vec<BlobChange> {
        git::blobs_changed_by(self, head_move)
    }

    #[deprecated(note = "use `worktree::git::blobs_changed_with_timeout(&repository, head_move)`")]
    pub fn blobs_changed_in_time(
        &self,
        head_move: &HeadMove,
    ) -> Result<Vec<BlobChange>, GitTimedOut> {
        git::blobs_changed_with_timeout(self, head_move)
    }

    #[deprecated(note = "use `worktree::git::blobs_changed_on(&repository, branch)`")]
    pub fn blobs_changed_on(&self, branch: &str) -> Vec<BlobChange> {
        git::blobs_changed_on(self, branch)
    }

    #[deprecated(note = "use `worktree::git::unmerged_branches(&repository)`")]
    pub fn unmerged_branches(&self) -> Vec<String> {
        git::unmerged_branches(self)
    }
}
