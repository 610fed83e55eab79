//! Parts that several panes are made of.

mod field;
mod lazy;
mod list;
mod split;

pub use field::Field;
pub use lazy::Lazy;
pub use list::List;
pub use split::Split;
