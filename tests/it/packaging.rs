//! Help, completions, man pages, and starting at login.

use whydid::cli::Cli;
use whydid::engine::project;

use crate::support::Project;

/// Every command that help lists, with the words that call it.
pub fn commands(name: &str, command: &clap::Command) -> Vec<(String, clap::Command)> {
    let listed =
        command.get_subcommands().filter(|sub| !sub.is_hide_set() && sub.get_name() != "help");
    let inner = listed.flat_map(|sub| commands(&format!("{name} {}", sub.get_name()), sub));
    std::iter::once((name.to_owned(), command.clone())).chain(inner).collect()
}

/// The calls of whydid in a line of shell. Each must parse.
pub fn parsed_calls(line: &str) -> Vec<String> {
    let words = shell_words::split(line).unwrap_or_else(|_| panic!("not a line of shell: {line}"));
    let calls = words.split(|word| ["|", "&&", ">", "<"].contains(&word.as_str()));
    let parsed =
        calls.filter(|call| call.first().is_some_and(|word| word == "whydid")).map(|call| {
            match Cli::described().try_get_matches_from(call) {
                Err(error) if error.use_stderr() => panic!("{line}: {error}"),
                _ => call.join(" "),
            }
        });
    parsed.collect()
}

#[test]
fn every_command_has_an_example_that_parses() {
    for (name, command) in commands("whydid", &Cli::described()) {
        let help = command
            .get_after_long_help()
            .or(command.get_after_help())
            .unwrap_or_default()
            .to_string();
        let calls: Vec<_> =
            help.lines().filter(|line| line.starts_with("  ")).flat_map(parsed_calls).collect();
        assert!(calls.iter().any(|call| call.starts_with(&name)), "{name} has no example");
    }
}

#[test]
fn completions_and_man_pages_come_from_the_definitions() {
    let project = Project::bare();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(project.ok(&format!("completions {shell}")).contains("dry-run"), "{shell}");
    }
    assert!(project.ok("man").contains(".TH whydid 1"));
    project.ok("man --into pages");
    assert!(project.read("pages/whydid-undo.1").contains(r"\-\-only"));
}

#[cfg(target_os = "linux")]
#[test]
fn enable_installs_a_user_unit_whose_command_watches() {
    let project = Project::with(&[("a", "1")]);
    assert_eq!(project.json("daemon enable")[0]["at_login"], true);
    let wants = project.home.join(".config/systemd/user/default.target.wants");
    let link = std::fs::read_dir(&wants).unwrap().next().unwrap().unwrap().path();
    let unit = std::fs::read_to_string(&link).unwrap();
    let command =
        shell_words::split(unit.lines().find_map(|line| line.strip_prefix("ExecStart=:")).unwrap())
            .unwrap();

    // As at the next login.
    let location = project.engine().location().clone();
    crate::watching::signal(&project, "TERM", project::watcher_info(&location).unwrap().pid);
    crate::support::wait_until("it has ended", || project::watcher_info(&location).is_none());
    let mut watcher =
        project.program(&command[0]).args(&command[1..]).current_dir("/").spawn().unwrap();
    project.write("a", "2");
    crate::watching::wait_until_recorded(&project);

    assert_eq!(project.json("daemon disable")[0]["at_login"], false);
    assert_eq!(std::fs::read_dir(&wants).unwrap().count(), 0);
    project.ok("daemon stop");
    assert!(watcher.wait().unwrap().success());
}
