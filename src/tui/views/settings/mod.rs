//! Agents and settings. Each change is saved, and in force, at once.

mod entries;

use anyhow::Result;
use ratatui::layout::Rect;

use self::entries::{Control, Entry};
use crate::ai::Explainer;
use crate::app::{App, agents};
use crate::config;
use crate::model::Provider;
use crate::tui::canvas::{Canvas, split_bottom};
use crate::tui::dialogs::{Ask, Menu};
use crate::tui::document::{Document, Pager};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Field, List};

#[derive(Default)]
pub struct Settings {
    entries: Vec<Entry>,
    reading: Job<Result<Vec<Entry>>>,
    list: List,
}

/// Does `work`, says what it returns, and has everything read its settings again.
fn save(cx: &mut Context, work: impl FnOnce(&App) -> Result<String> + Send + 'static) {
    cx.perform("Saving", work, |said, cx| {
        cx.report(&said);
        cx.request(Request::Refresh);
    });
}

/// Empty text unsets it.
fn set(key: &'static str, text: String, cx: &mut Context) {
    save(cx, move |engine| {
        config::set_project_setting(
            &Explainer::new(engine),
            key,
            Some(text.as_str()).filter(|text| !text.is_empty()),
        )?;
        Ok("Saved".into())
    });
}

fn connect(agent: String, cx: &mut Context) {
    save(cx, move |app| {
        let edit = agents::connect(app, &agent)?;
        Ok(format!("Connected {} in {}", edit.title, edit.file))
    });
}

fn disconnect(agent: String, cx: &mut Context) {
    save(cx, move |app| Ok(format!("Disconnected {}", agents::disconnect(app, &agent)?.title)));
}

fn set_key(provider: Provider, key: String, cx: &mut Context) {
    save(cx, move |engine| {
        let outside = Explainer::new(engine).outside;
        match key.is_empty() {
            true => config::remove_key(&outside, provider).map(|_| "No key is stored now".into()),
            false => Ok(format!("Saved: {}", config::set_key(&outside, provider, &key)?)),
        }
    });
}

fn change(entry: Entry, cx: &mut Context) {
    let (label, help) = (&entry.label, &entry.help);
    match entry.control {
        Control::Nothing => {}
        Control::Connect { agent } => connect(agent, cx),
        Control::Disconnect { agent } => disconnect(agent, cx),
        Control::Switch(key, is_on) => set(key, (!is_on).to_string(), cx),
        Control::Text(key, text) => {
            cx.open(Ask::new(label, help, Field::new(&text), move |text, cx| set(key, text, cx)))
        }
        Control::Key(provider) => {
            let hint =
                format!("Paste the key for {provider}. Leave this empty to remove the stored one.");
            cx.open(Ask::new(label, &hint, Field::secret(), move |key, cx| {
                set_key(provider, key, cx)
            }));
        }
        Control::Choice(key, current, names) => {
            let add = |menu: Menu, name: String| {
                let note = if name == current { "in use" } else { "" };
                menu.choice(&name.clone(), note, move |cx| set(key, name, cx))
            };
            cx.open(names.into_iter().fold(Menu::new(label, ""), add).starting_at(&current));
        }
    }
}

impl Pane for Settings {
    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Settings, Scope::Moving]
    }

    fn refresh(&mut self, cx: &mut Context) {
        cx.load(&self.reading, entries::read);
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        match self.entries.get(self.list.selected) {
            Some(entry) if action == Action::Accept => change(entry.clone(), cx),
            _ => drop(self.list.act(action, self.entries.len())),
        }
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(entries) = cx.or_say(self.reading.take()) {
            self.entries = entries;
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let (above, below) = split_bottom(area, 4);
        let inside = canvas.panel(above, rich(Role::Strong, "Settings"), true);
        let entries = &self.entries;
        self.list.draw((inside, 1), entries.len(), canvas, |index, _| {
            let entry = &entries[index];
            let is_first = index == 0 || entries[index - 1].section != entry.section;
            let section =
                if is_first { rich(Role::Heading, entry.section) } else { Rich::default() };
            let label = rich(Role::Strong, &entry.label).fit(16);
            vec![rich(Role::Text, ' ').then(section.fit(15)).then(label).then(entry.value.clone())]
        });
        let inside = canvas.panel(below, Rich::default(), false);
        let help = entries.get(self.list.selected).map_or("", |entry| &entry.help);
        Pager::of(Document::of_text(help)).draw(inside, canvas, cx);
    }
}
