//! Shows what an undo, a restore or a fork would write, and carries it out when the user agrees.

mod outlook;
mod overlap;
mod proposal;
mod restore;
mod undo;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use ratatui::layout::{Margin, Rect};

pub use proposal::Proposal;

use self::outlook::{Apply, FileLine, Outlook};
use crate::app::App;
use crate::engine::rewind::{Applied, Overlap, PlanChanged};
use crate::model::{ChangeId, ProjectPath};
use crate::tui::canvas::{Canvas, cells, split_top};
use crate::tui::describe;
use crate::tui::document::Pager;
use crate::tui::jobs::{Job, Reply};
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::List;

pub struct Preview {
    proposal: Proposal,
    left_out: BTreeSet<ProjectPath>,
    planning: Job<Result<Outlook>>,
    title: String,
    done: String,
    summary: Pager,
    files: Vec<(ProjectPath, FileLine)>,
    list: List,
    pager: Pager,
    apply: Option<Apply>,
    /// Whether the present plan has been on the screen. Keys typed ahead cannot confirm it.
    was_seen: bool,
    edited: Reply<(ProjectPath, Vec<u8>)>,
    has_failed: bool,
    undo_instead: Vec<ChangeId>,
}

impl Preview {
    pub fn open(proposal: Proposal, cx: &mut Context) {
        Self::reopen(proposal, BTreeSet::new(), Vec::new(), cx);
    }

    /// Undoes an operation at once, or shows a preview if anything about that needs an answer.
    pub fn take_back(proposal: Proposal, cx: &mut Context) {
        let planned = proposal.clone();
        let work = |engine: &App| {
            let outlook = planned.outlook(engine, Default::default())?;
            let is_plain =
                !outlook.has_warnings && !outlook.files.values().any(FileLine::is_undecided);
            outlook.apply.filter(|_| is_plain).map(|apply| apply(engine)).transpose()
        };
        cx.perform("Writing", work, |applied, cx| match applied {
            Some(applied) => report("Took it back", &applied, cx),
            None => Self::open(proposal, cx),
        });
    }

    fn reopen(
        proposal: Proposal,
        left_out: BTreeSet<ProjectPath>,
        files: Vec<(ProjectPath, FileLine)>,
        cx: &mut Context,
    ) {
        let (planning, done, summary, list, pager, apply, was_seen, edited, has_failed) =
            Default::default();
        let title = "Working out what this would do…".to_owned();
        let mut preview = Self {
            proposal,
            left_out,
            planning,
            title,
            done,
            summary,
            files,
            list,
            pager,
            apply,
            was_seen,
            edited,
            has_failed,
            undo_instead: Vec::new(),
        };
        preview.plan(cx);
        cx.open(preview);
    }

    fn plan(&mut self, cx: &Context) {
        let paths = self.files.iter().map(|(path, _)| path.clone());
        let picks = paths.partition(|path| !self.left_out.contains(path));
        let proposal = self.proposal.clone();
        (self.apply, self.was_seen) = (None, false);
        cx.load(&self.planning, move |engine| proposal.outlook(engine, picks));
    }

    fn show(&mut self, outlook: Outlook) {
        let selected = self.files.get(self.list.selected).map(|(path, _)| path.clone());
        let mut files: BTreeMap<_, _> = outlook.files;
        files.extend(self.files.drain(..).filter(|(path, _)| self.left_out.contains(path)));
        self.files = files.into_iter().collect();
        // Overlaps need an answer and inferred files a second look, so each kind stands apart.
        self.files.sort_by_key(|(_, file)| (file.overlap.is_none(), file.is_inferred));
        (self.title, self.done, self.apply) = (outlook.title, outlook.done, outlook.apply);
        self.undo_instead = outlook.undo_instead;
        self.summary.show(outlook.summary);
        self.pager.show(outlook.document);
        let kept = self.files.iter().position(|(path, _)| Some(path) == selected.as_ref());
        self.list.selected = kept.unwrap_or(0);
        if kept.is_some() {
            self.select(self.list.selected);
        }
    }

    fn select(&mut self, index: usize) {
        self.list.selected = index;
        match self.files.get(index) {
            Some((_, FileLine { row: Some(row), .. })) => self.pager.go_to_row(*row, 0),
            Some((path, _)) => self.pager.go_to_file(path, None),
            None => {}
        }
    }

    /// The selected file, if it has an overlap and has not been left out.
    fn overlap(&self) -> Option<&Overlap> {
        let (path, file) = self.files.get(self.list.selected)?;
        file.overlap.as_ref().filter(|_| !self.left_out.contains(path))
    }

    fn first_undecided(&self) -> Option<usize> {
        self.files
            .iter()
            .position(|(path, file)| file.is_undecided() && !self.left_out.contains(path))
    }

    fn choose(&mut self, key: u8, cx: &mut Context) {
        let Some(found) = self.overlap().cloned() else { return };
        if key == overlap::EDIT_KEY {
            overlap::edit(found, self.edited.clone(), cx);
        } else if let Some(choice) =
            found.choices().into_iter().find(|it| overlap::key_of(it) == key)
        {
            self.proposal.choose(found.path, choice);
            self.plan(cx);
        }
    }

    /// An unfinished edit is what the editor shows next time.
    fn take_edit(&mut self, path: ProjectPath, text: Vec<u8>, cx: &mut Context) {
        let file = self.files.iter_mut().find(|(known, _)| *known == path);
        let Some(overlap) = file.and_then(|(_, file)| file.overlap.as_mut()) else { return };
        overlap.draft = Some(text.clone());
        match overlap.edited(text) {
            Ok(choice) => {
                self.proposal.choose(path, choice);
                self.plan(cx);
            }
            Err(error) => cx.fail(&error),
        }
    }

    fn leave_out(&mut self, cx: &mut Context) {
        let Some((path, _)) = self.files.get(self.list.selected) else { return };
        if !self.left_out.remove(path) {
            if self.left_out.len() + 1 == self.files.len() {
                return cx.say("That is the last file. Esc cancels.");
            }
            self.left_out.insert(path.clone());
        }
        self.plan(cx);
    }

    fn confirm(&mut self, cx: &mut Context) {
        if let Some(index) = self.first_undecided() {
            self.select(index);
            return cx.say("First choose, by its number, what to do at this overlap");
        }
        cx.close();
        let Some(apply) = self.apply.take() else {
            return cx.say("Nothing was written: there was nothing to do");
        };
        let (mut proposal, done) = (self.proposal.clone(), self.done.clone());
        let (left_out, files) = (self.left_out.clone(), self.files.clone());
        let work = |engine: &App| match apply(engine) {
            Err(error) if error.is::<PlanChanged>() => Ok(None),
            applied => applied.map(Some),
        };
        cx.perform("Writing", work, move |applied, cx| match applied {
            Some(applied) => report(&done, &applied, cx),
            None => {
                // The choices were made about other contents.
                proposal.forget_choices();
                Self::reopen(proposal, left_out, files, cx);
                cx.say("The project changed, so nothing was written. This is the new preview.");
            }
        });
    }

    fn draw_files(&mut self, area: Rect, canvas: &mut Canvas) {
        self.list.draw((area, 1), self.files.len(), canvas, |index, width| {
            let (path, file) = &self.files[index];
            let is_out = self.left_out.contains(path);
            let (name, note) = match file.status {
                _ if is_out => {
                    (rich(Role::Struck, format!("  {path}")), rich(Role::Dim, "left out"))
                }
                _ if file.is_undecided() => (
                    rich(Role::Warning, format!("! {path}")),
                    rich(Role::Warning, "overlap: choose below"),
                ),
                Some(status) => (describe::file_name(path, status), file.note.clone()),
                None => (rich(Role::Dim, format!("  {path}")), file.note.clone()),
            };
            let inferred =
                rich(Role::Dim, if file.is_inferred { "  inferred from timing" } else { "" });
            let line =
                rich(Role::Dim, if is_out { " [ ] " } else { " [x] " }).then(name).then(inferred);
            vec![line.spread(note, width.saturating_sub(1))]
        });
        canvas.scrollbar(area, self.list.top, area.height.into(), self.files.len());
    }
}

fn report(done: &str, applied: &Applied, cx: &mut Context) {
    cx.request(Request::Refresh);
    let Some(change) = applied.change else {
        return cx.say("Nothing was written: there was nothing to do");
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
        let overlap = self.overlap().map(|_| Scope::Overlap);
        let files = (self.files.len() > 1 && self.proposal.can_leave_out_files())
            .then_some(Scope::PreviewFiles);
        let git_work = (!self.undo_instead.is_empty()).then_some(Scope::GitWork);
        let scopes = [Some(Scope::Preview), git_work, overlap, files].into_iter().flatten();
        scopes.chain([Scope::Diff, Scope::Code, Scope::Search, Scope::Moving]).collect()
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Back => cx.close(),
            Action::Accept if self.was_seen => self.confirm(cx),
            Action::Undo => {
                cx.close();
                Self::open(Proposal::undo(self.undo_instead.clone()), cx);
            }
            Action::Choose(key) => self.choose(key, cx),
            Action::Mark => self.leave_out(cx),
            Action::SwitchPane => self.select((self.list.selected + 1) % self.files.len().max(1)),
            Action::Click(_) if self.list.act(action, self.files.len()) => {
                self.select(self.list.selected)
            }
            _ => drop(self.pager.act(action, cx)),
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        self.pager.search(text, cx);
    }

    fn is_over(&self) -> bool {
        self.has_failed
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some((path, text)) = self.edited.take() {
            self.take_edit(path, text, cx);
        }
        match self.planning.take() {
            Some(Ok(outlook)) => self.show(outlook),
            Some(Err(error)) => {
                self.has_failed = true;
                cx.fail(&error);
            }
            None => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let roomy = area.width >= 120 && area.height >= 30;
        let area = if roomy { area.inner(Margin::new(area.width / 12, 2)) } else { area };
        let parts = [&self.summary, &self.pager].map(|it| it.height(area.width, area.height));
        let needed = cells(usize::from(parts[0] + parts[1]) + self.files.len() + 10).max(24);
        let popup = canvas.popup(area, area.width, needed);
        let inside = canvas.panel(popup, rich(Role::Heading, &self.title), true);
        let (summary, rest) =
            split_top(inside, self.summary.height(inside.width, inside.height / 2));
        self.summary.draw(summary, canvas, cx);
        let rest = canvas
            .rule(rest, rich(Role::Dim, crate::model::wording::counted(self.files.len(), "file")));
        let (files, rest) = split_top(rest, cells(self.files.len()).min(inside.height / 4).max(1));
        self.draw_files(files, canvas);
        let rest = self.overlap().map_or(rest, |it| overlap::draw_offers(it, rest, canvas));
        let rest = canvas.rule(rest, Rich::default());
        self.pager.draw(rest, canvas, cx);
        self.was_seen = !self.planning.is_busy();
    }
}
