//! What surrounds every view: the tabs and the project's state above, the keys below.

use anyhow::Result;
use ratatui::layout::Rect;

use super::canvas::{Canvas, cells, padded, split_left, split_top};
use super::describe;
use super::jobs::Job;
use super::keys::{self, Action, Scope, View};
use super::pane::Context;
use super::rich::{Rich, rich};
use super::theme::Role;
use crate::app::App;
use crate::engine::project::{self};
use crate::engine::query::{self, Status};
use crate::model::wording::counted;
use crate::model::{Risk, TestResult, Time};

/// The strip counts no further back than this.
const MOST_COUNTED: usize = 500;

#[derive(Default)]
pub struct Header {
    project: Rich,
    today: Rich,
    protection: Rich,
    /// Empty unless the history has lost its folder.
    banner: Rich,
    reading: Job<Result<[Rich; 4]>>,
}

impl Header {
    pub fn refresh(&self, cx: &Context) {
        cx.load(&self.reading, |engine| {
            let status = query::project_status(engine)?;
            let banner =
                rich(Role::Bad, project::loss_warning(engine.location()).unwrap_or_default());
            Ok([project(engine, &status), today(engine)?, protection(&status), banner])
        });
    }

    pub fn update(&mut self) {
        match self.reading.take() {
            Some(Ok(parts)) => [self.project, self.today, self.protection, self.banner] = parts,
            Some(Err(_)) => self.protection = alarm(Role::Bad, "cannot read the history"),
            None => {}
        }
    }

    /// Returns the room below it.
    pub fn draw(&self, area: Rect, shown: View, is_testing: bool, canvas: &mut Canvas) -> Rect {
        let (top, rest) = split_top(area, 1);
        let (strip, body) = split_top(rest, 1);
        let views = [
            (View::Changes, "Changes"),
            (View::Sessions, "Sessions"),
            (View::Bisect, if is_testing { "Find what broke ●" } else { "Find what broke" }),
            (View::Timeline, "Timeline"),
            (View::Settings, "Settings"),
        ];
        let mut tabs = top;
        for (number, (view, name)) in (1..).zip(views) {
            let label = match view == shown {
                true => rich(Role::Tab, format!(" {number} {name} ")),
                false if top.width < 70 => rich(Role::Key, format!(" {number} ")),
                false => rich(Role::Key, format!(" {number} ")).and(Role::Text, format!("{name} ")),
            };
            canvas.button(&mut tabs, label, Action::Show(view));
        }
        let name = rich(Role::Dim, "whydid ");
        if usize::from(tabs.width) > name.width() {
            canvas.line(split_right(tabs, &name).1, name);
        }
        let (mut left, mut right) = split_right(padded(strip), &self.protection);
        canvas.button(
            &mut left,
            Rich::join([self.project.clone(), self.today.clone()], " · "),
            Action::Recap,
        );
        canvas.button(&mut right, self.protection.clone(), Action::Protection);
        let (banner, body) = split_top(body, u16::from(!self.banner.is_empty()));
        canvas.button(&mut padded(banner), self.banner.clone(), Action::Protection);
        body
    }
}

/// The room left of `text` when it stands at the right of `area`, and its own.
fn split_right(area: Rect, text: &Rich) -> (Rect, Rect) {
    split_left(area, area.width.saturating_sub(cells(text.width())))
}

/// Its folder, git's branch, and the line of work where that says more.
fn project(engine: &App, status: &Status) -> Rich {
    let folder =
        rich(Role::Strong, engine.root().file_name().unwrap_or_default().display()).cut(20);
    let branch = status.git.as_ref().map(|head| head.branch.as_deref().unwrap_or("detached HEAD"));
    let line = &status.head.line;
    let line =
        (branch.is_none() || line != "main").then(|| rich(Role::Heading, format!("[{line}]")));
    let names = [Some(folder), branch.map(|branch| rich(Role::Accent, branch).cut(30)), line];
    Rich::join(names.into_iter().flatten(), " ")
}

fn today(engine: &App) -> Result<Rich> {
    let snapshot = engine.snapshot()?;
    let midnight = Time::from(jiff::ZonedDateTime::now().start_of_day()?.timestamp());
    let (mut changes, mut undone, mut risky) = (0, 0, 0);
    for change in query::all_changes(&snapshot)?.take(MOST_COUNTED) {
        let change = change?;
        if change.time < midnight || change.cause.kind() == "init" {
            break;
        }
        changes += 1;
        match query::undone_by(&snapshot, &change)? {
            Some(_) => undone += usize::from(change.cause.kind() == "edit"),
            None => {
                risky += usize::from(
                    Risk::of(query::get_summary(&snapshot, change.id)?.as_ref()) >= Risk::Medium,
                )
            }
        }
    }
    let changes = if changes == MOST_COUNTED {
        format!("{changes}+ changes")
    } else {
        counted(changes, "change")
    };
    let present = query::get_head(&snapshot)?.state;
    let test = |(state, result): (_, TestResult)| match state == present {
        true => describe::test(&result),
        false => rich(Role::Dim, format!("tests {} earlier", result.word())),
    };
    let part =
        |role, count: usize, word| (count > 0).then(|| rich(role, format!("{count} {word}")));
    let parts = [
        Some(rich(Role::Dim, format!("{changes} today"))),
        part(Role::Dim, undone, "undone"),
        part(Role::Warning, risky, "risky"),
        query::last_test(&snapshot)?.map(test),
    ];
    Ok(Rich::join(parts.into_iter().flatten(), " · "))
}

fn alarm(role: Role, text: &str) -> Rich {
    rich(role, format!(" ▲ {text} ")).and(Role::Dim, "(").and(Role::Key, "!").and(Role::Dim, ")")
}

fn protection(status: &Status) -> Rich {
    match (&status.watcher, &status.unfinished) {
        (_, Some(cut)) => alarm(Role::Bad, &format!("{} cut short", cut.rest.operation.kind())),
        (None, _) => alarm(Role::Bad, "not recording"),
        (Some(watcher), _) if watcher.failure.is_some() => alarm(Role::Bad, "recording fails"),
        (Some(watcher), _) if !watcher.ready => rich(Role::Warning, " ○ catching up"),
        _ if status.usage.is_tight => alarm(Role::Warning, "short of disk space"),
        (Some(watcher), _) if !watcher.slowed.is_empty() => alarm(Role::Warning, "slowed"),
        _ if status.unprotected.is_empty() => rich(Role::Good, " ● protected"),
        _ => alarm(
            Role::Warning,
            &format!("{} unprotected", counted(status.unprotected.len(), "file")),
        ),
    }
}

/// A message, or else as many of the keys in force as fit.
pub fn draw_bar(area: Rect, scopes: &[Scope], message: Option<Rich>, canvas: &mut Canvas) {
    canvas.clear(area);
    let hint = |key: &str, label: &str| {
        rich(Role::Key, format!(" {key}")).and(Role::Dim, format!(" {label} "))
    };
    let help = if scopes.contains(&Scope::Typing) { Rich::default() } else { hint("?", "help") };
    let (mut left, mut right) = split_right(area, &help);
    if let Some(message) = message {
        canvas.line(padded(area), message);
        return;
    }
    canvas.button(&mut right, help, Action::Help);
    let works = |binding: &&keys::Binding| {
        let first = keys::bindings(scopes).find(|it| it.has_key(binding.first_key()));
        !binding.label.is_empty() && first.is_some_and(|first| std::ptr::eq(first, *binding))
    };
    for binding in keys::bindings(scopes).filter(works) {
        let label = hint(binding.first_key(), binding.label);
        if label.width() > left.width.into() {
            break;
        }
        canvas.button(&mut left, label, binding.action);
    }
}
