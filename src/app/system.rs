//! What a front end needs of the operating system: signals, the terminal and the user's editor.

pub use crate::platform::{
    CAN_SUSPEND, Signal, TERMINATION_SIGNALS, edit_copy, editor_command, leave_terminal,
    on_signals, shell_line, suspend, terminal_name,
};
