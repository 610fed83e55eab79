//! The view that runs the tests, and finds the change that broke them.

mod findings;
mod job;
mod progress;
mod view;

pub use view::Bisect;
