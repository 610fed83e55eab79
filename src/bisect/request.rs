//! What a bisect is asked to do.

use std::path::PathBuf;

use crate::model::{ProjectPath, StateId};
use crate::sandbox::TestRequest;

/// The test to bisect with, and the user's options.
#[derive(Clone, Debug)]
pub struct BisectRequest {
    pub test: TestRequest,
    /// A state that the user believes to pass. Nothing older is tested.
    pub good: Option<StateId>,
    /// Files and directories whose present version is laid over every state.
    pub with: Vec<ProjectPath>,
    /// The directory in which to make the scratch copy.
    pub temp_dir: PathBuf,
    /// Whether the system, if it can, is to deny the command any write to real files.
    pub use_sandbox: bool,
}
