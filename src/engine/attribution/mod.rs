//! Decides who made an edit. Pure: it reads no store, disk or clock.

mod owner;

pub use owner::{Evidence, ROUNDING, earliest_effect};
