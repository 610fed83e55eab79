//! The dashboard, driven by key presses through a real pseudo-terminal.

pub mod demo;
mod living;
mod picture;
mod screens;
pub mod terminal;
mod undoing;
mod user_settings;
mod views;

use self::terminal::{Size, Terminal};
use crate::support::Project;

pub const SMALL: Size = (80, 24);
const LARGE: Size = (160, 48);
pub const ENTER: &str = "\r";
const ESC: &str = "\x1b";

/// Opens the dashboard, and waits until it shows a change and the project is watched.
pub fn open(project: &Project, size: Size) -> Terminal {
    let mut terminal = Terminal::start(&project.command(""), size);
    terminal.see("1 of ").see("protected");
    terminal
}
