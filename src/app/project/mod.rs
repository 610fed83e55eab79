//! The use cases that open, set up, inspect and remove a project.

pub mod checkpoint;
pub mod deinit;
pub mod init;
pub mod open;
pub mod paths;
pub mod reset;
pub mod status;
pub mod today;
pub mod verify;
