//! What opens over a view. They form one stack, and the top one has the keys.

mod ask;
mod file;
pub mod health;
mod help;
mod menu;
mod preview;
mod reader;
mod writing;

pub use ask::Ask;
pub use file::{blame, history};
pub use help::help;
pub use menu::Menu;
pub use preview::Preview;
pub use reader::Reader;
pub use writing::{agent_prompt, export, write_up};
