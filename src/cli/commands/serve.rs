//! `whydid --serve`.

use std::sync::Arc;

use anyhow::Result;

use crate::cli::Context;
use crate::serve::daemon::{self, Wish};
use crate::serve::{self, Log};

pub fn run(context: &Context, is_detached: bool) -> Result<()> {
    if is_detached {
        crate::platform::leave_terminal();
    }
    let engine = Arc::new(context.open_quietly()?);
    let location = engine.location();
    // Being inside the project would keep its drive mounted, and on Windows its folder in place.
    if let Some(top) = location.root.ancestors().last() {
        std::env::set_current_dir(top)?;
    }
    let is_unwanted = || is_detached && daemon::wish(location) == Wish::Stopped;
    if !is_unwanted() {
        daemon::retire_outdated(&engine)?;
    }
    // Since this was spawned, another command may have revived the watcher, or stopped it.
    if is_unwanted() || (is_detached && location.watcher().is_some()) {
        return Ok(());
    }
    let log = Log::new(location, !is_detached);
    serve::run(engine, log)
}
