//! Everything that differs between operating systems.

mod accounts;
mod attributes;
mod dir;
#[cfg_attr(unix, path = "dir_unix.rs")]
#[cfg_attr(windows, path = "dir_windows.rs")]
mod dir_os;
mod disk;
mod editor;
mod files;
#[cfg(unix)]
mod handles;
mod job_control;
mod login;
mod open_files;
mod other_processes;
mod process;
mod process_tree;
mod program;
mod sandbox;

pub use accounts::*;
pub use attributes::pass_on_attributes;
pub use dir::{NodeKind, Stat};
pub use dir_os::Dir;
pub use disk::*;
pub use editor::*;
pub use files::*;
pub use job_control::*;
pub use login::LoginItem;
pub use open_files::OpenFiles;
pub use other_processes::{arguments_of_ancestor, environment_of};
pub use process::*;
pub use process_tree::*;
pub use program::{Build, own_program};
pub use sandbox::Sandbox;
