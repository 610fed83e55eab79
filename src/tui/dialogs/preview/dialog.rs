//! The preview dialog: its state, its keys and its layout.

use std::collections::BTreeSet;

use anyhow::Result;
use ratatui::layout::{Margin, Rect};

use super::content::FileRow;
use super::load::{self, Attempt, Loaded};
use super::overlap::{self, EditedFile};
use crate::app::rewind::{self, Applied, Operation, Overlap};
use crate::model::wording::counted;
use crate::model::{ChangeId, ProjectPath};
use crate::tui::canvas::{Canvas, Focus, cells, split_top};
use crate::tui::describe;
use crate::tui::document::Pager;
use crate::tui::jobs::{Job, Reply};
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::List;

const NOTHING_TO_DO: &str = "Nothing was written: there was nothing to do";

/// The dialog that shows an operation, takes the user's choices, and applies it on Enter.
pub struct Preview {
    /// What the user asked for, with their choices at overlaps. Each reload applies `left_out` to it.
    operation: Operation,
    left_out: BTreeSet<ProjectPath>,
    loading: Job<Result<Loaded>>,
    /// What Enter applies. It is `None` while a new one is being loaded.
    preview: Option<rewind::Preview>,
    /// Whether that preview has been on the screen. Keys typed ahead cannot confirm it.
    was_seen: bool,
    /// The changes that `u` undoes instead, to keep what git has brought.
    undo_instead: Vec<ChangeId>,
    title: String,
    summary: Pager,
    files: Vec<(ProjectPath, FileRow)>,
    list: List,
    pager: Pager,
    edited: Reply<EditedFile>,
    has_failed: bool,
}

impl Preview {
    /// Opens the dialog for an operation.
    pub fn open(operation: Operation, cx: &mut Context) {
        let mut dialog = Self::new(operation);
        dialog.reload(cx);
        cx.open(dialog);
    }

    /// Undoes the change that an operation made at once, or opens the dialog if anything about that
    /// needs a look.
    pub fn take_back(change: ChangeId, cx: &mut Context) {
        let operation = Operation::undo(vec![change]);
        let requested = operation.clone();
        cx.perform(
            "Writing",
            |app| load::apply_unless_warned(app, requested),
            |attempt, cx| match attempt {
                Attempt::Applied(applied) => report("Took it back", &applied, cx),
                Attempt::NeedsLook(loaded) => {
                    let mut dialog = Self::new(operation);
                    dialog.show(*loaded);
                    cx.open(dialog);
                }
            },
        );
    }

    fn new(operation: Operation) -> Self {
        Self {
            operation,
            left_out: BTreeSet::new(),
            loading: Job::default(),
            preview: None,
            was_seen: false,
            undo_instead: Vec::new(),
            title: "Working out what this would do…".to_owned(),
            summary: Pager::default(),
            files: Vec::new(),
            list: List::default(),
            pager: Pager::default(),
            edited: Reply::default(),
            has_failed: false,
        }
    }

    /// Starts to load the preview of the operation, less the files that are left out.
    fn reload(&mut self, cx: &Context) {
        let paths = self.files.iter().map(|(path, _)| path.clone());
        let (left_out, kept) = paths.partition(|path| self.left_out.contains(path));
        let operation = self.operation.clone().without_files(left_out, kept);
        self.preview = None;
        self.was_seen = false;
        cx.load(&self.loading, move |app| load::preview(app, operation));
    }

    /// Puts a preview on the screen. The selection stays on its file, if that is still there.
    fn show(&mut self, Loaded { preview, content }: Loaded) {
        let selected_path = self.files.get(self.list.selected).map(|(path, _)| path.clone());
        let mut files = content.files;
        files.extend(self.files.drain(..).filter(|(path, _)| self.left_out.contains(path)));
        self.files = files.into_iter().collect();
        // Overlaps need an answer and inferred files a second look, so each kind stands apart.
        self.files.sort_by_key(|(_, file)| (file.overlap.is_none(), file.is_inferred));
        self.title = content.title;
        self.summary.show(content.summary);
        self.pager.show(content.document);

        // The preview's undo has its changes pinned, and only the choices that still hold.
        if let Operation::Undo(_) = preview.operation() {
            self.operation = preview.operation().clone();
        }
        self.undo_instead = preview.undo_instead().to_vec();
        self.preview = Some(preview);

        match self.files.iter().position(|(path, _)| Some(path) == selected_path.as_ref()) {
            Some(index) => self.select(index),
            None => self.list.selected = 0,
        }
    }

    /// Selects a file, and scrolls to its overlap or its diff.
    fn select(&mut self, index: usize) {
        self.list.selected = index;
        let Some((path, file)) = self.files.get(index) else { return };
        match file.overlap_row {
            Some(row) => self.pager.go_to_row(row, 0),
            None => self.pager.go_to_file(path, None),
        }
    }

    /// Returns the selected file's overlap, unless the file has been left out.
    fn selected_overlap(&self) -> Option<&Overlap> {
        let (path, file) = self.files.get(self.list.selected)?;
        if self.left_out.contains(path) { None } else { file.overlap.as_ref() }
    }

    fn first_undecided(&self) -> Option<usize> {
        self.files
            .iter()
            .position(|(path, file)| file.is_undecided() && !self.left_out.contains(path))
    }

    /// Takes the way on that a number key stands for, at the selected file's overlap.
    fn choose(&mut self, key: u8, cx: &mut Context) {
        let Some(selected) = self.selected_overlap().cloned() else { return };
        if key == overlap::EDIT_KEY {
            return overlap::edit(selected, self.edited.clone(), cx);
        }
        let choice = selected.choices().into_iter().find(|choice| overlap::key_of(choice) == key);
        if let Some(choice) = choice {
            self.operation.choose(selected.path, choice);
            self.reload(cx);
        }
    }

    /// Takes what the user made of an overlap's draft. If that is refused, it is still what the
    /// editor shows next time.
    fn take_edit(&mut self, EditedFile { path, text }: EditedFile, cx: &mut Context) {
        let file = self.files.iter_mut().find(|(known, _)| *known == path);
        let Some(overlap) = file.and_then(|(_, file)| file.overlap.as_mut()) else { return };
        overlap.draft = Some(text.clone());
        match overlap.edited(text) {
            Ok(choice) => {
                self.operation.choose(path, choice);
                self.reload(cx);
            }
            Err(error) => cx.fail(&error),
        }
    }

    /// Leaves the selected file out of the operation, or takes it in again.
    fn toggle_file(&mut self, cx: &mut Context) {
        let Some((path, _)) = self.files.get(self.list.selected) else { return };
        if !self.left_out.remove(path) {
            if self.left_out.len() + 1 == self.files.len() {
                return cx.say("That is the last file. Esc cancels.");
            }
            self.left_out.insert(path.clone());
        }
        self.reload(cx);
    }

    /// Closes the dialog and applies its preview. If that has gone stale, a new dialog opens.
    fn confirm(&mut self, cx: &mut Context) {
        if let Some(index) = self.first_undecided() {
            self.select(index);
            return cx.say("First choose, by its number, what to do at this overlap");
        }
        cx.close();
        let Some(preview) = self.preview.take().filter(|preview| !preview.is_empty()) else {
            return cx.say(NOTHING_TO_DO);
        };
        let operation = self.operation.clone();
        let left_out = self.left_out.clone();
        let files = self.files.clone();
        cx.perform(
            "Writing",
            |app| load::apply_confirmed(app, preview),
            |attempt, cx| match attempt {
                Attempt::Applied(applied) => report(&load::done_message(&applied), &applied, cx),
                Attempt::NeedsLook(loaded) => {
                    let mut dialog = Self { left_out, files, ..Self::new(operation) };
                    dialog.show(*loaded);
                    cx.open(dialog);
                    cx.say("The project changed, so nothing was written. This is the new preview.");
                }
            },
        );
    }

    fn draw_files(&mut self, area: Rect, canvas: &mut Canvas) {
        self.list.draw((area, 1), self.files.len(), canvas, |index, width| {
            let (path, file) = &self.files[index];
            if self.left_out.contains(path) {
                vec![left_out_line(path, file, width)]
            } else {
                vec![included_line(path, file, width)]
            }
        });
        canvas.scrollbar(area, self.list.top, area.height.into(), self.files.len());
    }
}

fn left_out_line(path: &ProjectPath, file: &FileRow, width: usize) -> Rich {
    let label = rich(Role::Dim, " [ ] ").and(Role::Struck, format!("  {path}"));
    file_line(label, file, rich(Role::Dim, "left out"), width)
}

fn included_line(path: &ProjectPath, file: &FileRow, width: usize) -> Rich {
    let checkbox = rich(Role::Dim, " [x] ");
    if file.is_undecided() {
        let label = checkbox.and(Role::Warning, format!("! {path}"));
        return file_line(label, file, rich(Role::Warning, "overlap: choose below"), width);
    }
    let name = match file.status {
        Some(status) => describe::file_name(path, status),
        None => rich(Role::Dim, format!("  {path}")),
    };
    file_line(checkbox.then(name), file, file.note.clone(), width)
}

fn file_line(label: Rich, file: &FileRow, note: Rich, width: usize) -> Rich {
    let inferred = if file.is_inferred { "  inferred from timing" } else { "" };
    label.and(Role::Dim, inferred).spread(note, width.saturating_sub(1))
}

/// Says in the bottom bar what was done, and how to take it back.
fn report(done: &str, applied: &Applied, cx: &mut Context) {
    cx.request(Request::Refresh);
    let Some(change) = applied.change() else {
        return cx.say(NOTHING_TO_DO);
    };
    cx.last_operation = Some(change);
    let message = rich(Role::Good, "✓ ")
        .and(Role::Strong, done)
        .and(Role::Key, "  U")
        .and(Role::Text, " takes this back");
    cx.request(Request::Written(message));
    if let Some(warning) = applied.warnings().first() {
        cx.say(&format!("{done}, but {warning}"));
    }
}

impl Pane for Preview {
    fn scopes(&self) -> Vec<Scope> {
        let mut scopes = vec![Scope::Preview];
        if !self.undo_instead.is_empty() {
            scopes.push(Scope::GitWork);
        }
        if self.selected_overlap().is_some() {
            scopes.push(Scope::Overlap);
        }
        if self.files.len() > 1 && self.operation.can_leave_out_files() {
            scopes.push(Scope::PreviewFiles);
        }
        scopes.extend([Scope::Diff, Scope::Code, Scope::Search, Scope::Moving]);
        scopes
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Back => cx.close(),
            Action::Accept if self.was_seen => self.confirm(cx),
            Action::Undo => {
                cx.close();
                Self::open(Operation::undo(self.undo_instead.clone()), cx);
            }
            Action::Choose(key) => self.choose(key, cx),
            Action::Mark => self.toggle_file(cx),
            Action::SwitchPane => self.select((self.list.selected + 1) % self.files.len().max(1)),
            Action::Click(_) if self.list.act(action, self.files.len()) => {
                self.select(self.list.selected)
            }
            _ => {
                self.pager.act(action, cx);
            }
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        self.pager.search(text, cx);
    }

    fn is_over(&self) -> bool {
        self.has_failed
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(edited) = self.edited.take() {
            self.take_edit(edited, cx);
        }
        match self.loading.take() {
            Some(Ok(loaded)) => self.show(loaded),
            Some(Err(error)) => {
                self.has_failed = true;
                cx.fail(&error);
            }
            None => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let is_roomy = area.width >= 120 && area.height >= 30;
        let area = if is_roomy { area.inner(Margin::new(area.width / 12, 2)) } else { area };
        let text_height = self.summary.height(area.width, area.height)
            + self.pager.height(area.width, area.height);
        let height = cells(usize::from(text_height) + self.files.len() + 10).max(24);
        let popup = canvas.popup(area, area.width, height);
        let inside = canvas.panel(popup, rich(Role::Heading, &self.title), Focus::Here);

        let summary_height = self.summary.height(inside.width, inside.height / 2);
        let (summary_area, rest) = split_top(inside, summary_height);
        self.summary.draw(summary_area, canvas, cx);

        let rest = canvas.rule(rest, rich(Role::Dim, counted(self.files.len(), "file")));
        let files_height = cells(self.files.len()).min(inside.height / 4).max(1);
        let (files_area, mut rest) = split_top(rest, files_height);
        self.draw_files(files_area, canvas);

        if let Some(selected) = self.selected_overlap() {
            rest = overlap::draw_offers(selected, rest, canvas);
        }
        let rest = canvas.rule(rest, Rich::default());
        self.pager.draw(rest, canvas, cx);
        self.was_seen = !self.loading.is_busy();
    }
}
