//! The migrations, one for each format after the first. `migrate.rs` runs them, and its tests have
//! examples. "Changing what is stored" in `docs/architecture.md` lists what else a new format needs.

use anyhow::Result;
use redb::WriteTransaction;

/// Rewrites the rows of one format, in a copy of the database, as those of the next. It declares the
/// old types that it reads for itself, since those in `model` are the newest format's.
pub(super) type Migration = fn(&WriteTransaction) -> Result<()>;

/// Lists the migrations, starting with that from format 1. Adding one raises `format::VERSION`.
pub(super) const MIGRATIONS: &[Migration] = &[];
