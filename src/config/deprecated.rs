//! Wrappers for callers that do not use the table of settings yet.

use anyhow::Result;

use super::in_force;
use super::table::AiSettings;
use super::user_env::UserEnv;
use crate::agents::route::Environment;
use crate::ai::{Ai, Explainer};

#[deprecated(note = "use config::resolve_ai_settings(engine, env)")]
pub fn ai_settings(explainer: &Explainer) -> Result<AiSettings> {
    in_force::resolve_ai_settings(explainer.engine, &explainer.outside)
}

#[deprecated(note = "use Ai::new with config::resolve_ai_settings(engine, env)")]
pub fn client<'a>(explainer: &'a Explainer) -> Result<Ai<'a>> {
    let settings = in_force::resolve_ai_settings(explainer.engine, &explainer.outside)?;
    Ok(Ai::new(&explainer.outside, settings, explainer.engine.root()))
}

impl UserEnv {
    #[deprecated(note = "use agents::route::Environment::new(&env.dirs, env.vars.iter().cloned())")]
    pub fn environment(&self) -> Environment<'_> {
        Environment::new(&self.dirs, self.vars.iter().cloned())
    }
}
