//! Independent judges of an undo's result: git, formatters and compilers.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;
use whydid::engine::query;
use whydid::engine::rewind::{Plan, UndoPlan};
use whydid::model::{ChangeId, ProjectPath};
use whydid::store::Snapshot;
use whydid::text;

use crate::repository::Repository;
use crate::support::{Sandbox, feed};

/// Lock files, changelogs and version numbers change with every release, and nobody merges them.
pub fn is_routine(undo: &UndoPlan, path: &ProjectPath) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)[.-]lock\b|^go\.sum|^change(s|log)|^requirements|\.jsonl$").unwrap()
    });
    static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+(\.\d+)+[\w.-]*").unwrap());
    let is_about_versions = |conflict: &text::Conflict| {
        let masked = |text| VERSION.replace_all(text, b"0");
        masked(&conflict.before) == masked(&conflict.after)
            && masked(&conflict.after) == masked(&conflict.current)
    };
    let overlap =
        undo.overlaps.iter().find(|overlap| overlap.path == *path && !overlap.conflicts.is_empty());
    path.names().any(|name| NAME.is_match(name))
        || overlap.is_some_and(|overlap| overlap.conflicts.iter().all(is_about_versions))
}

/// The files in which a plan's result is not git's.
pub fn differing(
    repository: &Repository,
    history: &Snapshot,
    plan: &Plan,
    now: usize,
    tree: &str,
) -> Result<Vec<ProjectPath>> {
    let mut paths = repository.differing(&repository.commits[now], tree)?;
    for step in plan.steps() {
        paths.retain(|path| *path != step.path);
        let ours = step.to.map(|_| plan.bytes_of(history, step.to)).transpose()?;
        paths.extend((ours != repository.read(tree, &step.path)).then(|| step.path.clone()));
    }
    Ok(paths)
}

/// A formatter that reads stdin, and fails on what it cannot parse.
fn formatter(sandbox: &Sandbox, path: &ProjectPath) -> Option<Command> {
    let extension = path.extension()?;
    let name = format!("file.{extension}");
    let words: &[&str] = match extension {
        "py" => &["ruff", "format", "--isolated", "--line-length=70", "--stdin-filename", &name],
        "js" | "jsx" | "ts" | "tsx" | "json" | "css" | "yml" | "yaml" => {
            &["prettier", "--no-config", "--print-width=70", "--stdin-filepath", &name]
        }
        "go" => &["gofmt"],
        "rs" => &["rustfmt"],
        _ => return None,
    };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(&sandbox.home);
    Some(command)
}

fn format(sandbox: &Sandbox, path: &ProjectPath, text: &[u8]) -> Option<String> {
    feed(&mut formatter(sandbox, path)?, text).ok().map(|text| text + "\n")
}

/// How many merged files parse now, and which of those would not after the undo.
pub fn unparsed(
    sandbox: &Sandbox,
    history: &Snapshot,
    undo: &UndoPlan,
) -> Result<(usize, Vec<ProjectPath>)> {
    let mut checked = 0;
    let mut broken = Vec::new();
    for step in undo
        .plan
        .steps()
        .iter()
        .filter(|step| step.to.is_some_and(|to| undo.plan.merged.contains_key(&to.hash)))
    {
        let parses = |entry| {
            anyhow::Ok(format(sandbox, &step.path, &undo.plan.bytes_of(history, entry)?).is_some())
        };
        let before =
            undo.files.iter().find(|file| file.path == step.path).and_then(|file| file.before());
        if parses(step.to)? {
            checked += 1;
        } else if parses(step.from)? && parses(before)? {
            checked += 1;
            broken.push(step.path.clone());
        }
    }
    Ok((checked, broken))
}

/// How many of a change's files ruff or Prettier rewrites, and which then cannot be undone.
pub fn blocked_by_format(
    sandbox: &Sandbox,
    history: &Snapshot,
    change: ChangeId,
) -> Result<(usize, Vec<ProjectPath>)> {
    let mut rewritten = 0;
    let mut blocked = Vec::new();
    for file in query::change_files(history, &query::get_change(history, change)?)? {
        let before = query::entry_bytes(history, file.before())?;
        let after = query::entry_bytes(history, file.after())?;
        let is_in_scope = !after.is_empty() && !matches!(file.path.extension(), Some("go" | "rs"));
        let formatted = is_in_scope.then(|| format(sandbox, &file.path, &after)).flatten();
        let Some(now) = formatted.filter(|now| now.as_bytes() != after) else { continue };
        let is_free = match file.before() {
            Some(_) => {
                text::undo(&file.path, &before, &after, now.as_bytes()).conflicts().is_empty()
            }
            None => text::same_but_for_format(&file.path, &after, now.as_bytes()),
        };
        rewritten += 1;
        blocked.extend((!is_free).then_some(file.path));
    }
    Ok((rewritten, blocked))
}

/// What the judge says after the plan that it did not say before.
pub fn newly_undefined(
    repository: &Repository,
    history: &Snapshot,
    plan: &Plan,
    judge: &str,
) -> Result<Vec<String>> {
    let sandbox = &repository.sandbox;
    let steps: Vec<_> = plan.steps().iter().filter(|step| text::has_names(&step.path)).collect();
    let ask = || {
        let mut shell = Command::new("sh");
        shell
            .current_dir(&sandbox.root)
            .args(["-c", judge, "judge"])
            .args(steps.iter().map(|step| step.path.to_string()));
        let said = String::from_utf8_lossy(&shell.output()?.stdout).into_owned();
        anyhow::Ok(said.lines().map(str::to_owned).collect::<BTreeSet<_>>())
    };
    let write = |is_result: bool| {
        for step in &steps {
            let file = step.path.on_disk(&sandbox.root);
            let entry = if is_result { step.to } else { step.from };
            match entry {
                Some(_) => {
                    file.parent().map(fs::create_dir_all).transpose()?;
                    fs::write(file, plan.bytes_of(history, entry)?)?;
                }
                None => fs::remove_file(file)?,
            }
        }
        anyhow::Ok(())
    };
    if steps.is_empty() {
        return Ok(Vec::new());
    }
    write(true)?;
    let after = ask()?;
    write(false)?;
    let before = if after.is_empty() { BTreeSet::new() } else { ask()? };
    Ok(after.difference(&before).cloned().collect())
}
