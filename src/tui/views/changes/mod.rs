//! A list of changes beside the selected one's detail. With the graph, it is the timeline.

mod actions;
mod detail;
mod filter;
mod listing;
mod rows;
mod view;

pub use view::Changes;
