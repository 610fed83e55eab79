//! Getting a hook's event into the history, from a process that may be cut off at any moment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::process::{self, Wish};
use super::worktrees;
use crate::agents::hook::Call;
use crate::agents::route::{self, Environment};
use crate::engine::project::{self, Engine, Location, NoHistory, Request, Spool, Worktree};
use crate::engine::record;
use crate::model::UserDirs;

/// An agent waits no longer than this, which leaves time to start and to exit within 2 s.
pub const DEADLINE: Duration = Duration::from_millis(1500);

/// The share of that time which an outdated watcher gets to end in.
const HANDOVER: Duration = Duration::from_millis(400);

/// Records the event in each project that the agent works in, and returns any note for the agent.
/// `fallback` is tried if none of the call's own folders is in a project.
pub fn deliver(call: &Call, fallback: Option<&Path>, user: &UserDirs) -> Result<Option<String>> {
    let mut projects = projects_around(&call.folders, user)?;
    if projects.is_empty() {
        projects = projects_around(fallback.map(Path::to_owned).as_slice(), user)?;
    }
    if projects.is_empty() {
        return Ok(None);
    }
    let route = route::observe(call, &Environment::new(user, std::env::vars_os()));
    let has_own_route =
        route.as_ref().is_some_and(|route| route.evidence.may_need_its_environment());
    // First the steps that cannot stall: after them the event is safe, whatever else does.
    let mut requests = Vec::new();
    for (location, _) in &projects {
        // An outdated watcher would drop the parts of an event that it does not know.
        let patience = HANDOVER / projects.len() as u32;
        let has_successor = process::replace_outdated(location, patience).unwrap_or(false);
        let events = std::slice::from_ref(&call.event);
        requests.push(Spool::of(location).post_with_route(events, route.clone())?);
        if !has_successor
            && project::watcher_info(location).is_none()
            && process::wish(location) != Wish::Stopped
        {
            // Without one, each hook records for itself.
            let _ = process::spawn(location);
        }
    }
    let mut notes = Vec::new();
    for ((location, worktree), request) in projects.into_iter().zip(requests) {
        worktree.map(|worktree| worktree.adopt(user.clone())).transpose()?;
        let engine = Engine::open(&location.root, user.clone())?;
        notes.extend(settle(&engine, call, request)?);
        if has_own_route {
            super::summaries::for_session(&engine);
        } else if call.event.kind.bounds_turn() {
            super::summaries::after_recording(&engine);
        }
    }
    Ok((!notes.is_empty()).then(|| notes.join("\n")))
}

/// Waits until a spooled event is recorded, and returns any note for the agent.
pub(super) fn settle(engine: &Engine, call: &Call, request: Request) -> Result<Option<String>> {
    record::wait_recorded(engine, request)?;
    match call.answer.carries_notes() {
        true => record::take_notice(engine, &call.event.agent, &call.event.session),
        false => Ok(None),
    }
}

/// Each with its worktree, if that is yet to get its first snapshot.
fn projects_around(
    folders: &[PathBuf],
    user: &UserDirs,
) -> Result<Vec<(Location, Option<Worktree>)>> {
    let mut projects = Vec::new();
    // The agent may have deleted the folder that it stands in.
    for folder in
        folders.iter().filter_map(|folder| folder.ancestors().find(|folder| folder.is_dir()))
    {
        let worktree = Worktree::new_around(folder, user);
        worktree.as_ref().map(|worktree| worktrees::reserve(worktree, user)).transpose()?;
        match Location::find(folder, user) {
            Ok(location) if projects.iter().any(|(known, _)| *known == location) => {}
            Ok(location) => projects.push((location, worktree)),
            Err(error) if error.is::<NoHistory>() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(projects)
}
