//! Anything that is read by scrolling: prose, diffs and annotated files. A [`Document`] is built off
//! the UI thread, and then shown by a [`Pager`].

mod content;
mod decorate;
mod glyph;
mod layout;
mod pager;
mod presentation;
mod row;
mod source;
mod syntax;

pub use content::{Document, counts_label};
pub use pager::Pager;
pub use presentation::Presentation;
pub use row::{Annotation, Link};
