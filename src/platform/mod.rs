//! Everything that differs between operating systems.

mod accounts;
mod attributes;
mod dir;
mod disk;
mod editor;
mod files;
#[cfg(unix)]
mod handles;
mod identity;
mod job_control;
mod login;
mod move_path;
mod open_files;
mod other_processes;
mod private_files;
mod process;
mod process_tree;
mod program;
mod sandbox;
mod shell;
mod stat;

pub use accounts::*;
pub use attributes::copy_attributes;
pub use dir::{Dir, DirEntry};
pub use disk::*;
pub use editor::*;
pub use files::*;
pub use identity::FileId;
pub use job_control::*;
pub use login::LoginItem;
pub use move_path::move_path;
pub use open_files::OpenFiles;
pub use other_processes::{args_of_ancestor, environment_of};
pub use private_files::*;
pub use process::*;
pub use process_tree::*;
pub use program::{Build, own_program};
pub use sandbox::Sandbox;
pub use shell::*;
pub use stat::{NodeKind, PathKind, Stat};
