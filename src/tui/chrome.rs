//! What surrounds every view: the tabs and the project's state above, the keys below.

use anyhow::Result;
use ratatui::layout::Rect;

use super::canvas::{Canvas, cells, padded, split_left, split_top};
use super::describe;
use super::jobs::Job;
use super::keys::{self, Action, Binding, Scope, View};
use super::pane::Context;
use super::rich::{Rich, rich};
use super::theme::Role;
use crate::app::App;
use crate::app::project::status::{self, ProtectionView};
use crate::app::project::today::{self, TodayView};
use crate::model::wording::counted;

/// The tabs and the strip of the project's state under them.
#[derive(Default)]
pub struct Header {
    strip: Strip,
    loading: Job<Result<Strip>>,
}

#[derive(Default)]
struct Strip {
    project: Rich,
    today: Rich,
    protection: Rich,
    /// A line of its own, which is empty unless the history has lost its directory.
    banner: Rich,
}

impl Strip {
    fn read(app: &App) -> Result<Self> {
        let status = status::protection(app)?;
        Ok(Self {
            project: project(app, &status),
            today: activity(today::today(app)?, &status),
            protection: protection(&status),
            banner: rich(Role::Bad, status.loss_warning.unwrap_or_default()),
        })
    }
}

impl Header {
    pub fn refresh(&self, cx: &Context) {
        cx.load(&self.loading, Strip::read);
    }

    pub fn update(&mut self) {
        match self.loading.take() {
            Some(Ok(strip)) => self.strip = strip,
            Some(Err(_)) => self.strip.protection = alarm(Role::Bad, "cannot read the history"),
            None => {}
        }
    }

    /// Draws the header, and returns the room below it. The tab of a `busy` view gets a mark.
    pub fn draw(&self, area: Rect, shown: View, busy: Option<View>, canvas: &mut Canvas) -> Rect {
        let (top, rest) = split_top(area, 1);
        let (strip, body) = split_top(rest, 1);
        let views = [
            (View::Changes, "Changes"),
            (View::Sessions, "Sessions"),
            (View::Bisect, "Find what broke"),
            (View::Timeline, "Timeline"),
            (View::Settings, "Settings"),
        ];
        let mut tabs = top;
        for (number, (view, name)) in (1..).zip(views) {
            let mark = if busy == Some(view) { " ●" } else { "" };
            let label = if view == shown {
                rich(Role::Tab, format!(" {number} {name}{mark} "))
            } else if top.width < 70 {
                rich(Role::Key, format!(" {number} "))
            } else {
                rich(Role::Key, format!(" {number} ")).and(Role::Text, format!("{name}{mark} "))
            };
            canvas.button(&mut tabs, label, Action::Show(view));
        }
        let name = rich(Role::Dim, "whydid ");
        if usize::from(tabs.width) > name.width() {
            canvas.line(split_right(tabs, &name).1, name);
        }
        let (mut left, mut right) = split_right(padded(strip), &self.strip.protection);
        canvas.button(
            &mut left,
            Rich::join([self.strip.project.clone(), self.strip.today.clone()], " · "),
            Action::Recap,
        );
        canvas.button(&mut right, self.strip.protection.clone(), Action::Protection);
        let (banner, body) = split_top(body, u16::from(!self.strip.banner.is_empty()));
        canvas.button(&mut padded(banner), self.strip.banner.clone(), Action::Protection);
        body
    }
}

/// Returns the room left of `text` when it stands at the right of `area`, and its own.
fn split_right(area: Rect, text: &Rich) -> (Rect, Rect) {
    split_left(area, area.width.saturating_sub(cells(text.width())))
}

/// Names the project's directory, git's branch, and whydid's own branch where that says more.
fn project(app: &App, status: &ProtectionView) -> Rich {
    let dir_name = app.root().file_name().unwrap_or_default();
    let mut names = vec![rich(Role::Strong, dir_name.display()).cut(20)];
    if let Some(head) = &status.git {
        names.push(rich(Role::Accent, head.branch.as_deref().unwrap_or("detached HEAD")).cut(30));
    }
    if status.git.is_none() || status.branch != "main" {
        names.push(rich(Role::Heading, format!("[{}]", status.branch)));
    }
    Rich::join(names, " ")
}

/// Sums up today's changes and the latest test.
fn activity(today: TodayView, status: &ProtectionView) -> Rich {
    let changes = if today.is_capped {
        format!("{}+ changes", today.changes)
    } else {
        counted(today.changes, "change")
    };
    let mut parts = vec![rich(Role::Dim, format!("{changes} today"))];
    if today.undone > 0 {
        parts.push(rich(Role::Dim, format!("{} undone", today.undone)));
    }
    if today.risky > 0 {
        parts.push(rich(Role::Warning, format!("{} risky", today.risky)));
    }
    match &status.test {
        Some(test) if test.state == status.state => parts.push(describe::test_badge(&test.result)),
        Some(test) => parts.push(rich(Role::Dim, format!("tests {} earlier", test.result.outcome))),
        None => {}
    }
    Rich::join(parts, " · ")
}

/// Returns a warning with the key that explains it.
fn alarm(role: Role, text: &str) -> Rich {
    rich(role, format!(" ▲ {text} ")).and(Role::Dim, "(").and(Role::Key, "!").and(Role::Dim, ")")
}

/// Says that the project is protected, or names the worst reason why it is not.
fn protection(status: &ProtectionView) -> Rich {
    let watcher = &status.watcher;
    if let Some(operation) = status.unfinished {
        alarm(Role::Bad, &format!("{operation} cut short"))
    } else if !watcher.watching {
        alarm(Role::Bad, "not recording")
    } else if watcher.failure.is_some() {
        alarm(Role::Bad, "recording fails")
    } else if !watcher.is_ready {
        rich(Role::Warning, " ○ catching up")
    } else if status.disk.short_of_room {
        alarm(Role::Warning, "short of disk space")
    } else if !watcher.slowed.is_empty() {
        alarm(Role::Warning, "slowed")
    } else if !status.unprotected.is_empty() {
        alarm(Role::Warning, &format!("{} unprotected", counted(status.unprotected.len(), "file")))
    } else {
        rich(Role::Good, " ● protected")
    }
}

/// Draws the bottom bar: a message, or else as many of the keys in force as fit.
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
    for binding in keys::bindings(scopes) {
        if binding.label.is_empty() || is_shadowed(binding, scopes) {
            continue;
        }
        let label = hint(binding.first_key(), binding.label);
        if label.width() > left.width.into() {
            break;
        }
        canvas.button(&mut left, label, binding.action);
    }
}

/// Returns whether a more particular scope has taken a binding's first key.
fn is_shadowed(binding: &Binding, scopes: &[Scope]) -> bool {
    let first = keys::bindings(scopes).find(|other| other.has_key(binding.first_key()));
    !first.is_some_and(|first| std::ptr::eq(first, binding))
}
