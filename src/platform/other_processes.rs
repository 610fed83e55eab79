//! How other processes of this user were started.

use std::ffi::OsString;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// How far up the process tree to look. An agent starts a hook through a shell or two at most.
const MAX_ANCESTORS: usize = 8;

/// Returns the command line of the nearest ancestor whose program's name starts with `program`.
pub fn args_of_ancestor(program: &str) -> Option<Vec<String>> {
    let mut system = System::new().ok()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    let mut id = sysinfo::get_current_pid().ok()?;
    for _ in 0..MAX_ANCESTORS {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
        let process = system.process(id)?;
        if process.name().to_string_lossy().starts_with(program) {
            let args: Vec<_> =
                process.cmd().iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
            // The system gives an empty list when it will not tell.
            return (!args.is_empty()).then_some(args);
        }
        id = process.parent()?;
    }
    None
}

/// Returns the `NAME=value` pairs that a process started with, or none if the system will not tell.
pub fn environment_of(pid: u32) -> Vec<OsString> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let id = Pid::from_u32(pid);
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
    system.process(id).map(|process| process.environ().to_vec()).unwrap_or_default()
}
