//! Colours by meaning, from the terminal's own palette.

use anstyle::{AnsiColor, Style};

pub const STRONG: Style = Style::new().bold();

pub const DIM: Style = Style::new().dimmed();

pub const ID: Style = AnsiColor::Yellow.on_default();

pub const AUTHOR: Style = AnsiColor::Magenta.on_default();

pub const ADDED: Style = AnsiColor::Green.on_default();

pub const REMOVED: Style = AnsiColor::Red.on_default();

pub const MODIFIED: Style = AnsiColor::Cyan.on_default();

pub const GOOD: Style = AnsiColor::Green.on_default().bold();

pub const HINT: Style = AnsiColor::Cyan.on_default().bold();

pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
