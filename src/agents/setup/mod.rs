//! Puts whydid's hooks in an agent's settings and takes them out, leaving every other byte alone.

pub(super) mod command;
mod files;
pub(super) mod hook_file;
pub(super) mod method;
#[cfg(test)]
mod tests;

pub use self::command::Program;
pub use self::hook_file::JsonHooks;
pub use self::method::Setup;
