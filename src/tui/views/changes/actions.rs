//! What keys do to the selected change and to its files.

use std::path::Path;

use anyhow::{Result, bail};

use crate::app::history::milestone::relabel;
use crate::app::history::page::{self, PageRow};
use crate::app::rewind::{Operation, RestoreRequest};
use crate::app::{App, system};
use crate::model::{ChangeId, Error, ErrorKind, Hint, ProjectPath, StateId};
use crate::tui::dialogs::{self, Ask, Menu, Preview};
use crate::tui::keys::Action;
use crate::tui::pane::Context;
use crate::tui::widgets::Field;

/// The editors that take `+12` for a line number. Another would take it for a file.
const EDITORS_WITH_LINE_ARG: [&str; 8] =
    ["vi", "vim", "nvim", "nano", "emacs", "micro", "kak", "hx"];

/// Previews a restore to just after a row.
pub fn restore(row: &PageRow, cx: &mut Context) {
    // Going to the tip of another branch carries that branch on.
    let branch = row.node.as_ref().and_then(|node| node.tip_of.first().cloned());
    let request = RestoreRequest { to: row.info.state, only: Vec::new(), branch };
    Preview::open(Operation::Restore(request), cx);
}

/// Previews a restore to just before a row.
pub fn restore_before(row: &PageRow, cx: &mut Context) {
    let Some(oldest) = row.changes.last().cloned() else { return };
    cx.perform(
        "Looking it up",
        |app| page::state_before(app, oldest),
        |to, cx| {
            let request = RestoreRequest { to, ..RestoreRequest::default() };
            Preview::open(Operation::Restore(request), cx);
        },
    );
}

/// Asks for a name, and previews a fork from just after a row.
pub fn fork(row: &PageRow, cx: &mut Context) {
    let id = row.info.id;
    let from = row.info.state;
    let hint =
        format!("Name a new line of work that starts from {id}. The present line stays whole.");
    cx.open(Ask::new("Fork", &hint, Field::default(), move |name, cx| {
        Preview::open(Operation::Fork { from, name }, cx);
    }));
}

/// Asks for a label, which replaces the row's first milestone.
pub fn milestone(row: &PageRow, cx: &mut Context) {
    let id = row.info.id;
    let state = row.info.state;
    let old = row.milestones.first().cloned();
    let hint = format!("A label for {id}. Leave it empty for none.");
    let field = Field::new(old.as_deref().unwrap_or_default());
    cx.open(Ask::new("Milestone", &hint, field, move |label, cx| {
        cx.perform(
            "Saving",
            move |app| save_label(app, id, state, old.as_deref(), &label),
            |report, cx| cx.report(&report),
        );
    }));
}

/// Saves what the user typed for a change's label, and returns what to tell them.
fn save_label(
    app: &App,
    id: ChangeId,
    state: StateId,
    old: Option<&str>,
    label: &str,
) -> Result<String> {
    if label.is_empty() {
        relabel(app, state, old, None)?;
        return Ok(format!("{id} has no milestone"));
    }
    relabel(app, state, old, Some(label))?;
    Ok(format!("{id} is milestone {label}"))
}

/// Acts on the one file given, or asks which of several is meant. `line` counts from 0.
pub fn on_one_of_files(
    action: Action,
    change: ChangeId,
    files: Vec<ProjectPath>,
    line: Option<usize>,
    cx: &mut Context,
) {
    match &files[..] {
        [] => cx.say("There is no file here"),
        [path] => on_file(action, change, path.clone(), line, cx),
        _ => {
            let mut menu = Menu::new("Which file?", "");
            for path in files {
                let label = path.to_string();
                menu = menu.choice(&label, "", move |cx| on_file(action, change, path, line, cx));
            }
            cx.open(menu);
        }
    }
}

fn on_file(
    action: Action,
    change: ChangeId,
    path: ProjectPath,
    line: Option<usize>,
    cx: &mut Context,
) {
    match action {
        Action::History => cx.open(dialogs::history(path, cx)),
        Action::Blame => cx.open(dialogs::blame(path, line.unwrap_or(0), cx)),
        Action::AgentPrompt => cx.open(dialogs::agent_prompt(path, change)),
        Action::Edit => {
            let file = path.on_disk(cx.app.root());
            cx.lend_terminal(move || run_editor(&file, line));
        }
        _ => {}
    }
}

/// Opens a file in the user's editor, and waits for that to end.
fn run_editor(file: &Path, line: Option<usize>) -> Result<()> {
    let mut editor = system::editor_command()?;
    let name =
        Path::new(editor.get_program()).file_stem().unwrap_or_default().display().to_string();
    if let Some(line) = line
        && EDITORS_WITH_LINE_ARG.contains(&name.as_str())
    {
        editor.arg(format!("+{}", line + 1));
    }
    if let Err(cause) = editor.arg(file).status() {
        bail!(
            Error::new(ErrorKind::Failed, format!("cannot start the editor {name}"))
                .hint(Hint::advice("set VISUAL or EDITOR"))
                .caused_by(cause)
        );
    }
    Ok(())
}
