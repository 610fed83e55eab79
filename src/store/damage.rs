//! Telling damage to the store from other failures.

use std::error::Error;
use std::io;
use std::panic::PanicHookInfo;

use anyhow::Result;
use redb::{StorageError, TableError, TransactionError};

use crate::model::Hint;

/// Returns what the user can do about a damaged database.
pub fn damage_hint() -> Hint {
    Hint::advice(
        "the history's database is damaged. `whydid verify --repair` saves it if it can; \
         otherwise `whydid reset` sets it aside and starts afresh",
    )
}

/// Returns whether an error comes from a database that is corrupt or cut short.
pub fn is_database_damage(error: &anyhow::Error) -> bool {
    match error.chain().find_map(as_storage_error) {
        Some(StorageError::Corrupted(_)) => true,
        Some(StorageError::Io(error)) => error.kind() == io::ErrorKind::UnexpectedEof,
        _ => false,
    }
}

fn as_storage_error<'e>(cause: &'e (dyn Error + 'static)) -> Option<&'e StorageError> {
    if let Some(TableError::Storage(error)) = cause.downcast_ref() {
        return Some(error);
    }
    if let Some(TransactionError::Storage(error)) = cause.downcast_ref() {
        return Some(error);
    }
    cause.downcast_ref()
}

/// Returns whether a panic comes from redb, and so points to a damaged database. redb checks a page
/// only when asked to, and otherwise panics on one that is corrupt.
pub fn is_database_panic(panic: &PanicHookInfo) -> bool {
    panic.location().is_some_and(|location| location.file().contains("redb-"))
}

/// Turns an error that says that a blob or a row is damaged or missing into `None`.
///
/// A failure to read says nothing about what is stored, and stays an error.
pub fn none_if_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.chain().any(is_read_failure) => Err(error),
        result => Ok(result.ok()),
    }
}

fn is_read_failure(cause: &(dyn Error + 'static)) -> bool {
    if let Some(error) = cause.downcast_ref::<io::Error>() {
        return !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof);
    }
    cause.is::<StorageError>() || cause.is::<TableError>() || cause.is::<TransactionError>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{self, ErrorKind};

    #[test]
    fn damage_is_found_below_any_context_or_typed_error() {
        let cut_short = || StorageError::Io(io::ErrorKind::UnexpectedEof.into());
        let causes: [anyhow::Error; 3] = [
            cut_short().into(),
            TableError::Storage(cut_short()).into(),
            TransactionError::Storage(cut_short()).into(),
        ];
        for cause in causes {
            let cause = cause.context("cannot read");
            assert!(is_database_damage(&cause));
            let wrapped = model::Error::new(ErrorKind::Failed, "cannot undo").caused_by(cause);
            assert!(is_database_damage(&wrapped.into()));
        }
        let denied = StorageError::Io(io::ErrorKind::PermissionDenied.into());
        assert!(!is_database_damage(&denied.into()));
    }
}
