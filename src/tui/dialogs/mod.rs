//! What opens over a view. They form one stack, and the top one has the keys.

mod ask;
mod help;
mod menu;
mod preview;
mod reader;

pub use ask::Ask;
pub use help::help;
pub use menu::Menu;
pub use preview::{Preview, Proposal};
pub use reader::Reader;
