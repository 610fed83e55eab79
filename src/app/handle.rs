//! The handle that every use case takes.

use std::path::Path;
use std::sync::Arc;

use crate::ai::Explainer;
use crate::config::UserEnv;
use crate::engine::project::Engine;
use crate::model::Time;

/// One open project. Clones share it, and may go to other threads.
#[derive(Clone)]
pub struct App {
    pub(super) engine: Arc<Engine>,
}

impl App {
    pub(super) fn new(engine: Engine) -> Self {
        Self { engine: Arc::new(engine) }
    }

    /// Returns the project's directory.
    pub fn root(&self) -> &Path {
        self.engine.root()
    }

    /// Returns the time by the project's clock.
    pub fn now(&self) -> Time {
        self.engine.now()
    }

    /// Returns the user's directories with this process's environment.
    pub(super) fn env(&self) -> UserEnv {
        UserEnv::of_this_process(self.engine.user().clone())
    }

    /// Returns the project with this process's environment, as `ai` and `reports` take it.
    pub(super) fn explainer(&self) -> Explainer<'_> {
        Explainer::new(&self.engine)
    }
}
