//! What must hold when everything else has failed. Faults come from `strace`, so the binary under
//! test is the one that users run.

mod budget;
mod damage;
mod databases;
mod faults;
mod forgetting;
mod formats;
mod hazards;
mod open_files;
mod pruning;
mod recovering;
mod saved_forms;
mod stale_logs;
mod torture;

use std::path::Path;
use std::process::Command;

use whydid::engine::{maintenance, query};
use whydid::model::StateId;

use crate::support::{Files, Project, Ran, WHYDID, files_at, files_on_disk};

fn is_temporary(path: &Path) -> bool {
    path.file_name().unwrap().as_encoded_bytes().starts_with(b".whydid-tmp-")
}

/// The newest state, and the files on disk, which it must match.
#[track_caller]
fn present(project: &Project) -> (StateId, Files) {
    let history = project.engine().snapshot().unwrap();
    let state = query::get_head(&history).unwrap().state;
    let files = files_on_disk(&project.root);
    assert_eq!(files_at(&history, state), files);
    (state, files)
}

#[track_caller]
fn assert_sound(project: &Project, states: &[(StateId, Files)]) {
    let engine = project.engine();
    let verdict = maintenance::verify(&engine).unwrap();
    assert_eq!(verdict.problems(), 0, "{verdict:#?}");
    let history = engine.snapshot().unwrap();
    for (state, files) in states {
        query::get_state(&history, *state).unwrap();
        assert_eq!(&files_at(&history, *state), files, "{state}");
    }
}

/// whydid under `strace` with these options. The trace goes to `trace` in the scratch folder.
fn traced(project: &Project, options: &str, arguments: &str) -> Command {
    let mut command = project.program("strace");
    command.args(["-f", "-qq", "-o"]).arg(project.scratch.join("trace"));
    command.args(options.split(' ')).arg(WHYDID).args(shell_words::split(arguments).unwrap());
    // strace counts each thread's calls apart.
    command.env("RAYON_NUM_THREADS", "1");
    command
}

/// Runs whydid with a fault such as `error=EIO:when=3` in the named system calls.
fn with_fault(project: &Project, calls: &str, fault: &str, arguments: &str) -> Ran {
    let options = format!("-e trace={calls} -e inject={calls}:{fault}");
    Ran::from(&mut traced(project, &options, arguments), b"")
}

/// whydid as a user whom permissions bind, which root is not. That user gets the scratch folder.
fn unprivileged(project: &Project, arguments: &str) -> Command {
    const NOBODY: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return project.command(arguments);
    }
    // The build's folder may be closed to others.
    let program = project.scratch.join("whydid");
    if !program.exists() {
        Ran::from(project.program("cp").arg(WHYDID).arg(&program), b"").ok();
    }
    let owner = format!("{NOBODY}:{NOBODY}");
    // A watcher's files come and go meanwhile.
    Ran::from(project.program("chown").args(["-hR", &owner]).arg(&project.scratch), b"");
    // The user is named in the arguments, so that the command can also be started on a terminal.
    let mut command = project.program("setpriv");
    command.args([format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")]).arg("--clear-groups");
    command.arg(program).args(shell_words::split(arguments).unwrap());
    command
}

/// Runs a command to its end as that user, and then takes the scratch folder back, since whydid opens
/// only its own user's history.
fn run_unprivileged(project: &Project, arguments: &str) -> Ran {
    let ran = Ran::from(&mut unprivileged(project, arguments), b"");
    if rustix::process::geteuid().is_root() {
        Ran::from(project.program("chown").args(["-hR", "0:0"]).arg(&project.scratch), b"").ok();
    }
    ran
}
