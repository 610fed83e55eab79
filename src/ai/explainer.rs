//! The handle that `ai` and `reports` work on.

use crate::config::UserEnv;
use crate::engine::project::Engine;

/// Pairs a project with the user's environment, which holds their settings, keys and programs.
pub struct Explainer<'e> {
    pub engine: &'e Engine,
    pub env: UserEnv,
}

impl<'e> Explainer<'e> {
    /// Pairs a project with this process's environment.
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, env: UserEnv::of_this_process(engine.user().clone()) }
    }
}
