//! The view of agents and settings. Each change is saved, and in force, at once.

mod entries;

use anyhow::Result;
use ratatui::layout::Rect;

use self::entries::{Control, Entry};
use crate::app::{App, agents, config, key};
use crate::model::Provider;
use crate::tui::canvas::{Canvas, Focus, split_bottom};
use crate::tui::dialogs::{Ask, Menu};
use crate::tui::document::{Document, Pager};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Field, List};

/// Holds the settings view: its rows, and the job that reads them.
#[derive(Default)]
pub struct Settings {
    entries: Vec<Entry>,
    reading: Job<Result<Vec<Entry>>>,
    list: List,
}

/// Runs `work` in the background, shows the message that it returns, and has every pane refresh.
fn save(cx: &mut Context, work: impl FnOnce(&App) -> Result<String> + Send + 'static) {
    cx.perform("Saving", work, |message, cx| {
        cx.report(&message);
        cx.request(Request::Refresh);
    });
}

/// Saves a setting as the user typed it. An empty text unsets it.
fn save_setting(key: String, text: String, cx: &mut Context) {
    save(cx, move |app| {
        let typed = if text.is_empty() { None } else { Some(text.as_str()) };
        config::set(app, &key, typed)?;
        Ok("Saved".into())
    });
}

/// Saves a provider's API key. An empty text removes the stored one.
fn save_api_key(provider: Provider, text: String, cx: &mut Context) {
    save(cx, move |app| {
        if text.is_empty() {
            key::remove(config::user_dirs(app), provider)?;
            return Ok("No key is stored now".into());
        }
        let stored = key::store(config::user_dirs(app), provider, &text)?;
        Ok(format!("Saved: {}", stored.place.unwrap_or_default()))
    });
}

/// Does what Enter does on a row.
fn activate(entry: Entry, cx: &mut Context) {
    let Entry { label, help, control, .. } = entry;
    match control {
        Control::Nothing => {}
        Control::Connect { agent } => save(cx, move |app| {
            let edit = agents::connect(app, &agent)?;
            Ok(format!("Connected {} in {}", edit.title, edit.file))
        }),
        Control::Disconnect { agent } => save(cx, move |app| {
            let edit = agents::disconnect(app, &agent)?;
            Ok(format!("Disconnected {}", edit.title))
        }),
        Control::Switch { key, is_on } => save_setting(key, (!is_on).to_string(), cx),
        Control::Text { key, current } => {
            cx.open(Ask::new(&label, &help, Field::new(&current), move |text, cx| {
                save_setting(key, text, cx)
            }));
        }
        Control::ApiKey(provider) => {
            let hint =
                format!("Paste the key for {provider}. Leave this empty to remove the stored one.");
            cx.open(Ask::new(&label, &hint, Field::secret(), move |text, cx| {
                save_api_key(provider, text, cx)
            }));
        }
        Control::Choice { key, current, choices } => {
            let mut menu = Menu::new(&label, "");
            for choice in &choices {
                let note = if *choice == current { "in use" } else { "" };
                let key = key.clone();
                let value = choice.clone();
                menu = menu.choice(choice, note, move |cx| save_setting(key, value, cx));
            }
            cx.open(menu.starting_at(&current));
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
            Some(entry) if action == Action::Accept => activate(entry.clone(), cx),
            _ => {
                self.list.act(action, self.entries.len());
            }
        }
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(entries) = cx.or_say(self.reading.take()) {
            self.entries = entries;
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let (list_area, help_area) = split_bottom(area, 4);
        let inside = canvas.panel(list_area, rich(Role::Strong, "Settings"), Focus::Here);
        let entries = &self.entries;
        self.list.draw((inside, 1), entries.len(), canvas, |index, _| {
            let entry = &entries[index];
            let starts_section = index == 0 || entries[index - 1].section != entry.section;
            let section =
                if starts_section { rich(Role::Heading, entry.section) } else { Rich::default() };
            let label = rich(Role::Strong, &entry.label).fit(16);
            vec![rich(Role::Text, ' ').then(section.fit(15)).then(label).then(entry.value.clone())]
        });
        let inside = canvas.panel(help_area, Rich::default(), Focus::Elsewhere);
        let help = entries.get(self.list.selected).map_or("", |entry| &entry.help);
        Pager::of(Document::of_text(help)).draw(inside, canvas, cx);
    }
}
