//! Gets a hook's event into the history, from a process that may be cut off at any moment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::process::{self, Autostart};
use super::{summaries, worktrees};
use crate::agents::hook::Call;
use crate::agents::route::{self, Environment};
use crate::engine::project::{
    self, Engine, Location, Spool, SpoolMessage, SpooledRequest, WatcherInfo, Worktree,
};
use crate::engine::record;
use crate::model::UserDirs;

/// How long an agent waits for a hook. This leaves time to start and to exit within 2 s.
pub const DEADLINE: Duration = Duration::from_millis(1500);

/// The share of that time which outdated watchers get to end in.
const HANDOVER_TIMEOUT: Duration = Duration::from_millis(400);

/// Names a project that an agent works in.
struct Project {
    location: Location,
    /// It is set if the project is a worktree that is yet to get its first snapshot.
    new_worktree: Option<Worktree>,
}

/// Records the event in each project that the agent works in, and returns any notice for the agent.
/// `fallback` is tried if none of the call's own directories is in a project.
pub fn deliver(call: &Call, fallback: Option<&Path>, user: &UserDirs) -> Result<Option<String>> {
    let mut projects = find_projects(&call.dirs, user)?;
    if projects.is_empty()
        && let Some(fallback) = fallback
    {
        projects = find_projects(&[fallback.to_owned()], user)?;
    }
    if projects.is_empty() {
        return Ok(None);
    }
    let route = route::observe(call, &Environment::new(user, std::env::vars_os()));
    let has_own_route =
        route.as_ref().is_some_and(|route| route.evidence.needs_session_environment());
    let message = SpoolMessage { events: vec![call.event.clone()], checkpoint: None, route };

    // Posting cannot stall, so it comes first: after it the event is safe, whatever else stalls.
    let handover_timeout = HANDOVER_TIMEOUT / projects.len() as u32;
    let mut requests = Vec::new();
    for project in &projects {
        requests.push(post(&project.location, &message, handover_timeout)?);
    }

    let mut notices = Vec::new();
    for (project, request) in projects.into_iter().zip(requests) {
        if let Some(worktree) = &project.new_worktree {
            record::adopt_worktree(worktree, user)?;
        }
        let engine = Engine::open(&project.location.root, user.clone())?;
        // A watcher may have started or ended since the request was posted.
        let watcher = project::watcher_info(&project.location);
        notices.extend(record_and_take_notice(&engine, call, request, watcher.as_ref())?);
        if has_own_route {
            summaries::start_with_session_route(&engine);
        } else if call.event.kind.bounds_turn() {
            summaries::after_recording(&engine);
        }
    }
    Ok((!notices.is_empty()).then(|| notices.join("\n")))
}

/// Posts a message in a project's spool, and starts a watcher if there is none or it is outdated.
fn post(
    location: &Location,
    message: &SpoolMessage,
    handover_timeout: Duration,
) -> Result<SpooledRequest> {
    let watcher = project::watcher_info(location);
    // An outdated watcher would drop the parts of an event that it does not know.
    let has_successor =
        process::replace_if_outdated(location, watcher.as_ref(), handover_timeout).unwrap_or(false);
    let request = Spool::of(location).post_message(message)?;
    if !has_successor
        && project::watcher_info(location).is_none()
        && process::autostart(location) != Autostart::Off
    {
        // If none can be started, each hook records for itself.
        let _ = process::spawn(location);
    }
    Ok(request)
}

/// Waits until a spooled event is recorded, and returns any notice for the agent.
pub(super) fn record_and_take_notice(
    engine: &Engine,
    call: &Call,
    request: SpooledRequest,
    watcher: Option<&WatcherInfo>,
) -> Result<Option<String>> {
    record::wait_recorded(engine, request, watcher)?;
    if !call.answer.carries_notes() {
        return Ok(None);
    }
    record::take_notice(engine, &call.event.agent, &call.event.session)
}

/// Returns the projects that hold any of `dirs`. A new worktree among them gets its store here.
fn find_projects(dirs: &[PathBuf], user: &UserDirs) -> Result<Vec<Project>> {
    let mut projects: Vec<Project> = Vec::new();
    for dir in dirs {
        // The agent may have deleted the directory that it stands in.
        let Some(dir) = dir.ancestors().find(|ancestor| ancestor.is_dir()) else { continue };
        let new_worktree = Worktree::find_new(dir, user);
        if let Some(worktree) = &new_worktree {
            worktrees::create_store(worktree, user)?;
        }
        match Location::find(dir, user) {
            Ok(location) if projects.iter().any(|known| known.location == location) => {}
            Ok(location) => projects.push(Project { location, new_worktree }),
            Err(error) if project::is_no_history(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(projects)
}
