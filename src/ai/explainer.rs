//! Telling the history: write-ups, recaps, exports and context files, with or without a model.

use crate::config::UserEnv;
use crate::engine::project::Engine;

/// One project, as this user may explain it.
pub struct Explainer<'e> {
    pub engine: &'e Engine,
    pub outside: UserEnv,
}

impl<'e> Explainer<'e> {
    /// With this process's environment. Tests give their own [`UserEnv`] instead.
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, outside: UserEnv::of_this_process(engine.user().clone()) }
    }
}
