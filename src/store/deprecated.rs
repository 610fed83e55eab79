//! Other names for items of the store.

use super::handle::Store;
use super::writer::Writer;
use crate::model::ContentHash;

#[deprecated(note = "use `store::damage_hint()`")]
pub const DAMAGE_HINT: &str = "hint: the history's database is damaged. `whydid verify --repair` \
     saves it if it can; otherwise `whydid reset` sets it aside and starts afresh";

#[deprecated(note = "use `store.lacks_room(bytes, limit)`")]
pub fn lacks_room(store: &Store, bytes: u64, limit: u64) -> bool {
    store.lacks_room(bytes, limit)
}

#[deprecated(note = "use `writer.set_size_limit(limit)`")]
pub fn limit_size(writer: &mut Writer, limit: u64) {
    writer.set_size_limit(limit);
}

#[deprecated(note = "use `writer.cost_of(hash)`")]
pub fn cost_of(writer: &Writer, hash: ContentHash) -> u64 {
    writer.cost_of(hash)
}
