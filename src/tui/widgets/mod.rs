//! Parts that several panes are made of.

mod field;
mod list;
mod split;

pub use field::Field;
pub use list::List;
pub use split::Split;
