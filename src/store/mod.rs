//! The history on disk: rows in redb tables, and blobs in append-only packs.
//!
//! Every process opens the [`Store`] itself. Reading takes a [`Snapshot`] and waits for nobody.
//! Writing takes a [`Writer`], which holds the one lock that guards both the store and the project's
//! files.

mod appender;
mod audit;
mod blob_cache;
mod blob_index;
mod blob_read;
mod blob_write;
mod budget;
mod compression;
mod damage;
mod database;
mod delta;
mod dirs;
mod draft;
mod format;
mod handle;
mod journal;
mod key;
mod layout;
mod lock;
mod migrate;
mod migrations;
mod pack;
mod pack_reader;
mod piece_reader;
mod renew;
mod repack;
pub mod rows;
mod salvage;
#[cfg(test)]
mod shapes;
mod snapshot;
mod spare;
mod spare_note;
mod table;
pub mod tables;
mod writer;

pub use audit::audit;
pub use blob_index::{
    has_whole_packs, is_newest_pack_truncated, recover_pack_tail, reindex, stored_size,
};
pub use blob_read::{blob_size, pieces_of, read_blob, read_blob_unchecked};
pub use blob_write::{is_blob_intact, is_forgotten, put_blob, put_blob_stream};
pub use damage::{damage_hint, is_database_damage, is_database_panic, none_if_damaged};
pub use dirs::{Standing, StoreDirs, ignore_not_found};
pub use format::refuse_foreign;
pub use handle::Store;
pub use journal::read_journal;
pub use key::Key;
pub use layout::DATABASE;
pub use renew::{renew_database, tables_holding};
pub use repack::{compact, repack, retain_blobs};
pub use rows::{DirFacts, DisplacedFile, LastSeen, ReflogProgress, ReplacedEntry};
pub use salvage::{check_database, salvage_database};
pub use snapshot::{Order, Snapshot};
pub use spare::{
    Held, SPARE_LIFE, claim_spare, drop_spare, expire_spares, lost_at, mend_from_spare, orphans,
    put_back_from_spare, update_spare,
};
pub use table::{Cell, Encoded, Table};
pub use writer::Writer;
