//! What keys do to the selected change and to its files.

use std::path::Path;

use anyhow::{Context as _, Result};

use super::feed::Item;
use crate::app::App;
use crate::engine::query::{self, Point};
use crate::engine::record;
use crate::engine::rewind::RestoreRequest;
use crate::model::{ChangeId, ProjectPath};
use crate::platform;
use crate::tui::dialogs::{self, Ask, Menu, Preview, Proposal};
use crate::tui::keys::Action;
use crate::tui::pane::Context;
use crate::tui::widgets::Field;

pub fn restore(item: &Item, cx: &mut Context) {
    // Going to the tip of another line of work carries that line on.
    let line = item.lanes.as_ref().and_then(|lanes| lanes.tip_of.first().cloned());
    Preview::open(
        Proposal::Restore(RestoreRequest {
            to: item.row.change.last_state(),
            only: Vec::new(),
            line,
        }),
        cx,
    );
}

pub fn restore_before(item: &Item, cx: &mut Context) {
    let Some(oldest) = item.changes().last().cloned() else { return };
    let find = |engine: &App| query::state_before(&engine.snapshot()?, &Point::Change(oldest));
    cx.perform("Looking it up", find, |to, cx| {
        Preview::open(Proposal::Restore(RestoreRequest { to, ..RestoreRequest::default() }), cx)
    });
}

pub fn fork(item: &Item, cx: &mut Context) {
    let (id, from) = (item.row.change.id, item.row.change.last_state());
    let hint =
        format!("Name a new line of work that starts from {id}. The present line stays whole.");
    cx.open(Ask::new("Fork", &hint, Field::default(), move |name, cx| {
        Preview::open(Proposal::Fork { from, name }, cx)
    }));
}

pub fn milestone(item: &Item, cx: &mut Context) {
    let (id, state) = (item.row.change.id, item.row.change.last_state());
    let old = item.milestones.first().cloned();
    let hint = format!("A label for {id}. Leave it empty for none.");
    cx.open(Ask::new(
        "Milestone",
        &hint,
        Field::new(old.as_deref().unwrap_or_default()),
        move |label, cx| {
            let save = move |engine: &App| {
                if old.as_ref() != Some(&label) {
                    if !label.is_empty() {
                        record::set_milestone(engine, state, &label)?;
                    }
                    old.map(|old| record::remove_milestone(engine, &old)).transpose()?;
                }
                Ok(if label.is_empty() {
                    format!("{id} has no milestone")
                } else {
                    format!("{id} is milestone {label}")
                })
            };
            cx.perform("Saving", save, |said, cx| cx.report(&said));
        },
    ));
}

/// Acts on the one file given, or asks which of several is meant.
pub fn on_file(
    action: Action,
    change: ChangeId,
    files: Vec<ProjectPath>,
    line: Option<usize>,
    cx: &mut Context,
) {
    let act = move |path: ProjectPath, cx: &mut Context| match action {
        Action::History => cx.open(dialogs::history(path, cx)),
        Action::Blame => cx.open(dialogs::blame(path, line.unwrap_or(0), cx)),
        Action::AgentPrompt => cx.open(dialogs::agent_prompt(path, change)),
        _ => {
            let file = path.on_disk(cx.app.root());
            cx.lend_terminal(move || edit(&file, line));
        }
    };
    match &files[..] {
        [] => cx.say("There is no file here"),
        [path] => act(path.clone(), cx),
        _ => {
            let add = |menu: Menu, path: ProjectPath| {
                menu.choice(&path.to_string(), "", move |cx| act(path, cx))
            };
            cx.open(files.into_iter().fold(Menu::new("Which file?", ""), add));
        }
    }
}

fn edit(file: &Path, line: Option<usize>) -> Result<()> {
    let mut editor = platform::editor_command()?;
    let name =
        Path::new(editor.get_program()).file_stem().unwrap_or_default().display().to_string();
    // Another editor would take `+12` for a file.
    let takes_line = ["vi", "vim", "nvim", "nano", "emacs", "micro", "kak", "hx"].contains(&&*name);
    editor.args(line.filter(|_| takes_line).map(|line| format!("+{}", line + 1))).arg(file);
    editor
        .status()
        .map(drop)
        .with_context(|| format!("cannot start the editor {name}\nhint: set VISUAL or EDITOR"))
}
