//! Exports the whole history as one document, written as it is read, with secrets redacted.

mod document;
mod html;
mod json;
mod markdown;
mod records;
mod renderer;

pub use document::{Format, export};
