//! A copy of the project, outside it, that can be turned into any version and tested there.
//!
//! `copy` ties the parts together. `mirror` keeps the copy's files equal to a version, `clones`
//! holds the dependencies, and `redirect`, `links` and `environment` ensure that no path leads
//! back to a real file.

mod clones;
mod copy;
mod databases;
mod denials;
mod dependencies;
mod env_paths;
mod environment;
mod file_writer;
mod files;
mod global_installs;
mod ignored_files;
mod links;
mod mirror;
mod protection;
mod python;
mod redirect;
mod scratch_dir;
mod size_limit;
mod sources;
mod stand_in;

pub use self::copy::{ScratchCopy, ScratchRequest};
pub use self::denials::Denial;
pub use self::ignored_files::IgnoredFiles;
pub use self::mirror::Leftovers;
pub use self::protection::Protection;
pub use self::sources::TreeDelta;
