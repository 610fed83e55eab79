//! Compares and merges git's blobs with working files, whose line ends may differ.

use bstr::ByteSlice;

use crate::model::ProjectPath;
use crate::text;

/// A blob with an edit taken out, as far as that needs no decision.
pub(super) struct UndoneBlob {
    pub bytes: Vec<u8>,
    /// Whether all of the edit was taken out.
    pub is_complete: bool,
}

/// Takes the edit from `before` to `after` out of `blob`.
pub(super) fn undo_in_blob(
    path: &ProjectPath,
    before: &[u8],
    after: &[u8],
    blob: &[u8],
) -> UndoneBlob {
    if is_blob_of(blob, before) || before == after {
        return UndoneBlob { bytes: blob.to_vec(), is_complete: true };
    }
    if blob == after {
        return UndoneBlob { bytes: before.to_vec(), is_complete: true };
    }
    if [before, after, blob].into_iter().any(text::is_binary) {
        return UndoneBlob { bytes: blob.to_vec(), is_complete: false };
    }
    let before = with_line_ends_of(blob, before.to_vec());
    let after = with_line_ends_of(blob, after.to_vec());
    let merge = text::undo(path, &before, &after, blob);
    UndoneBlob { bytes: merge.without_proposals(), is_complete: merge.conflicts().is_empty() }
}

/// Returns a file's text with LF for CRLF, if `blob` has no CR and so shows that git drops them.
pub(super) fn with_line_ends_of(blob: &[u8], file: Vec<u8>) -> Vec<u8> {
    if blob.contains(&b'\r') || text::is_binary(&file) { file } else { file.replace("\r\n", "\n") }
}

/// Returns whether a blob is what git would make of a file, with no filter but that for line ends.
pub(super) fn is_blob_of(blob: &[u8], file: &[u8]) -> bool {
    blob == file || (blob.len() < file.len() && blob == with_line_ends_of(blob, file.to_vec()))
}
