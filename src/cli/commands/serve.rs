//! `whydid --serve`.

use anyhow::Result;

use crate::cli::Context;
use crate::daemon::Log;
use crate::daemon::process::{self, Wish};
use crate::daemon::{self};
use crate::engine::project;

pub fn run(context: &Context, is_detached: bool) -> Result<()> {
    if is_detached {
        crate::platform::leave_terminal();
    }
    let engine = context.open_quietly()?.shared_engine();
    let location = engine.location();
    // Being inside the project would keep its drive mounted, and on Windows its folder in place.
    if let Some(top) = location.root.ancestors().last() {
        std::env::set_current_dir(top)?;
    }
    let is_unwanted = || is_detached && process::wish(location) == Wish::Stopped;
    if !is_unwanted() {
        process::retire_outdated(&engine)?;
    }
    // Since this was spawned, another command may have revived the watcher, or stopped it.
    if is_unwanted() || (is_detached && project::watcher_info(location).is_some()) {
        return Ok(());
    }
    let log = Log::new(location, !is_detached);
    daemon::run(engine, log)
}
