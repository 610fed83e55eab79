//! What surrounds every view: the tabs and the project's state above, the keys below.

use anyhow::Result;
use ratatui::layout::Rect;

use super::canvas::{Canvas, cells, padded, split_left, split_top};
use super::jobs::Job;
use super::keys::{self, Action, Scope, View};
use super::pane::Context;
use super::rich::{Rich, rich};
use super::theme::Role;
use crate::engine::Status;
use crate::text::counted;

#[derive(Default)]
pub struct Header {
    status: Option<Result<Status>>,
    loading: Job<Result<Status>>,
}

impl Header {
    pub fn refresh(&self, cx: &Context) {
        cx.load(&self.loading, |engine| engine.status());
    }

    pub fn update(&mut self, _: &mut Context) {
        self.status = self.loading.take().or(self.status.take());
    }

    /// Returns the room below it.
    pub fn draw(&self, area: Rect, shown: View, canvas: &mut Canvas) -> Rect {
        let (mut tabs, rest) = split_top(area, 1);
        let views = [(View::Changes, "Changes")];
        for (number, (view, name)) in (1..).zip(views) {
            let label = match view == shown {
                true => rich(Role::Tab, format!(" {number} {name} ")),
                false => rich(Role::Key, format!(" {number} ")).and(Role::Text, format!("{name} ")),
            };
            canvas.button(&mut tabs, label, Action::Show(view));
        }
        let (strip, body) = split_top(rest, 1);
        let protection = self.protection();
        let strip = padded(strip);
        let (left, mut right) =
            split_left(strip, strip.width.saturating_sub(cells(protection.width())));
        if let Some(Ok(status)) = &self.status {
            let branch = status.git.as_ref().and_then(|head| head.branch.as_ref());
            let branch = rich(Role::Accent, branch.unwrap_or(&status.head.line));
            canvas.line(left, branch);
        }
        canvas.button(&mut right, protection, Action::Protection);
        body
    }

    fn protection(&self) -> Rich {
        let alarm = |role, text: &str| rich(role, format!(" ▲ {text} ")).and(Role::Key, "!");
        let status = match &self.status {
            None => return Rich::default(),
            Some(Err(_)) => return alarm(Role::Bad, "cannot read the history"),
            Some(Ok(status)) => status,
        };
        match (&status.watcher, &status.unfinished) {
            (_, Some(cut)) => alarm(Role::Bad, &format!("{} cut short", cut.rest.operation.kind())),
            (None, _) => alarm(Role::Bad, "not recording"),
            (Some(watcher), _) if watcher.failure.is_some() => alarm(Role::Bad, "recording fails"),
            (Some(watcher), _) if !watcher.ready => rich(Role::Warning, " ○ catching up"),
            _ if status.unprotected.is_empty() => rich(Role::Good, " ● protected"),
            _ => alarm(
                Role::Warning,
                &format!("{} unprotected", counted(status.unprotected.len(), "file")),
            ),
        }
    }
}

/// A message, or else as many of the keys in force as fit.
pub fn draw_bar(area: Rect, scopes: &[Scope], message: Option<Rich>, canvas: &mut Canvas) {
    let hint = |key: &str, label: &str| {
        rich(Role::Key, format!(" {key}")).and(Role::Dim, format!(" {label} "))
    };
    let help = if scopes.contains(&Scope::Typing) { Rich::default() } else { hint("?", "help") };
    let (mut left, mut right) = split_left(area, area.width.saturating_sub(cells(help.width())));
    canvas.button(&mut right, help, Action::Help);
    if let Some(message) = message {
        canvas.line(padded(left), message);
        return;
    }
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
