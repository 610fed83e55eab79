//! whydid run by root in a project or a home that is another user's. These tests must run as root.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::{Project, Ran, WHYDID, chmod, is_available};
use crate::tui::terminal::Terminal;

const OWNER: u32 = 54321;
const REFUSAL: &str = "belongs to another user (uid 54321)";

/// A project and a home that belong to [`OWNER`], beside a home for root.
struct Machine {
    project: Project,
}

impl Machine {
    /// Returns `None` unless this process can act as a second user.
    fn new() -> Option<Self> {
        if !is_available("root", rustix::process::geteuid().is_root()) {
            return None;
        }
        let project = Project::bare();
        project.write("a", "1");
        chmod(&project.scratch, 0o755);
        fs::create_dir(project.scratch.join("root")).unwrap();
        // The build's folder may be closed to others.
        Ran::from(project.program("cp").arg(WHYDID).arg(project.scratch.join("whydid")), b"").ok();
        let machine = Self { project };
        machine.give_to_owner(&machine.project.root);
        machine.give_to_owner(&machine.project.home);
        Some(machine)
    }

    /// As [`Self::new`], with a history of the owner's that holds one change.
    fn with_history() -> Option<Self> {
        let machine = Self::new()?;
        run(&mut machine.as_user(OWNER, "init")).ok();
        machine.project.write("a", "2");
        run(&mut machine.as_user(OWNER, "checkpoint")).ok();
        Some(machine)
    }

    fn give_to_owner(&self, path: &Path) {
        run(self.project.program("chown").args(["-hR", &format!("{OWNER}:{OWNER}")]).arg(path))
            .ok();
    }

    fn as_user(&self, id: u32, arguments: &str) -> Command {
        let mut command = self.project.program(self.project.scratch.join("whydid"));
        command.args(shell_words::split(arguments).unwrap()).uid(id).gid(id);
        command
    }

    fn as_root(&self, arguments: &str) -> Command {
        let mut command = self.project.command(arguments);
        command.env("HOME", self.project.scratch.join("root"));
        command
    }

    /// Returns the command as `sudo` starts it.
    fn with_sudo(&self, arguments: &str) -> Command {
        let mut command = self.as_root(arguments);
        command.env("SUDO_UID", OWNER.to_string());
        command
    }

    /// Lists what the project and the home hold, with each file's owner and content.
    fn contents(&self) -> Vec<(PathBuf, u32, Vec<u8>)> {
        let mut found = Vec::new();
        let mut pending = vec![self.project.root.clone(), self.project.home.clone()];
        while let Some(path) = pending.pop() {
            let metadata = path.symlink_metadata().unwrap();
            if metadata.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            }
            let content = fs::read(&path).unwrap_or_default();
            found.push((path, metadata.uid(), content));
        }
        found.sort();
        found
    }
}

fn run(command: &mut Command) -> Ran {
    Ran::from(command, b"")
}

#[test]
fn root_cannot_touch_a_users_history_by_any_command() {
    let Some(machine) = Machine::with_history() else { return };
    machine.project.write("a", "not yet recorded");
    let before = machine.contents();
    for arguments in [
        "gc",
        "config max_file_mib 5",
        "list",
        "status",
        "checkpoint",
        "undo --yes",
        "bisect true",
        "init",
        "init --force",
        "daemon stop",
        "daemon start",
        "--serve",
        "verify --repair",
        "recover",
        "reset --yes",
        "deinit --yes",
    ] {
        run(&mut machine.with_sudo(arguments)).fails(1, REFUSAL);
        run(&mut machine.as_root(arguments)).fails(1, REFUSAL);
    }
    Terminal::start(&machine.with_sudo(""), (200, 24)).see(REFUSAL);

    let event = json!({"event": "prompt", "agent": "bot", "text": "Go"}).to_string();
    let hook = Ran::from(&mut machine.with_sudo("hook generic"), event.as_bytes()).ok();
    assert!(hook.stderr.contains(REFUSAL), "{hook:?}");

    assert!(machine.contents() == before, "root changed something");
    run(&mut machine.as_user(OWNER, "undo --yes")).ok();
}

#[test]
fn a_third_user_is_told_whose_history_it_is() {
    let Some(machine) = Machine::with_history() else { return };
    let mut list = machine.as_user(OWNER + 1, "list");
    run(list.env("HOME", "/nonexistent")).fails(1, REFUSAL);
}

#[test]
fn sudo_starts_no_history_in_a_users_folder_or_worktree() {
    needs!("git");
    let Some(machine) = Machine::new() else { return };
    let before = machine.contents();
    run(&mut machine.with_sudo("init")).fails(1, REFUSAL);
    run(machine.as_root("init").env("DOAS_USER", "owner")).fails(1, REFUSAL);
    assert!(machine.contents() == before, "root changed something");

    for arguments in ["init -q", "add a", "commit -qm work", "worktree add -q ../tree"] {
        machine.project.git(&format!("-c safe.directory=* {arguments}"));
    }
    let tree = machine.project.scratch.join("tree");
    machine.give_to_owner(&machine.project.root);
    machine.give_to_owner(&tree);
    run(&mut machine.as_user(OWNER, "init")).ok();
    run(machine.with_sudo("list").current_dir(&tree)).fails(1, "no whydid history");
    assert!(!tree.join(".whydid").exists());
    run(machine.as_user(OWNER, "list").current_dir(&tree)).ok();
}

#[test]
fn sudo_that_keeps_the_home_writes_nothing_there() {
    let Some(machine) = Machine::new() else { return };
    let roots_own = machine.project.scratch.join("root/project");
    fs::create_dir(&roots_own).unwrap();
    let with_home = |arguments| {
        let mut command = machine.with_sudo(arguments);
        run(command.env("HOME", &machine.project.home).current_dir(&roots_own))
    };
    let before = machine.contents();
    with_home("config --user ai.provider off").fails(1, "sudo -H");
    with_home("init").fails(1, "sudo -H");
    run(machine.with_sudo("init").current_dir(&roots_own)).ok();
    fs::write(roots_own.join("new"), "").unwrap();
    with_home("checkpoint").fails(1, "sudo -H");
    with_home("--serve").fails(1, "sudo -H");
    with_home("completions bash").ok();
    assert!(machine.contents() == before, "root changed something");
}

#[test]
fn root_does_not_recover_a_users_history_from_its_spare() {
    let Some(machine) = Machine::with_history() else { return };
    machine.project.remove(".whydid");
    let before = machine.contents();
    for arguments in ["recover", "list", "init"] {
        run(machine.as_root(arguments).env("HOME", &machine.project.home)).fails(1, REFUSAL);
    }
    assert!(machine.contents() == before, "root changed something");
    run(&mut machine.as_user(OWNER, "recover")).ok();
}

#[test]
fn root_in_a_container_works_on_a_mounted_project_and_leaves_its_files_the_owners() {
    let Some(machine) = Machine::new() else { return };
    let project = &machine.project;
    project.write("deep/er/file", "kept");
    symlink("a", project.path("link")).unwrap();
    // git has made the folder, for the config that it tracks.
    project.write(".whydid/config.json", "{}");
    machine.give_to_owner(&project.root);
    // This root may itself be somebody's `sudo`, which only `--force` lets start a history.
    let init = if whydid::platform::is_elevated() { "init --force" } else { "init" };
    run(&mut machine.as_root(init)).ok();
    project.write("a", "2");
    project.remove("deep");
    project.remove("link");
    for arguments in ["checkpoint", "undo --yes", "gc", "list"] {
        run(&mut machine.as_root(arguments)).ok();
    }
    assert_eq!([project.read("link"), project.read("deep/er/file")], ["1", "kept"]);
    for path in ["a", "link", "deep", "deep/er", "deep/er/file"] {
        assert_eq!(project.path(path).symlink_metadata().unwrap().uid(), OWNER, "{path}");
    }

    // On the host, the owner is told how to take the history over.
    run(&mut machine.as_user(OWNER, "list")).fails(1, "chown -R");
    machine.give_to_owner(&project.path(".whydid"));
    run(&mut machine.as_user(OWNER, "list")).ok();
}
