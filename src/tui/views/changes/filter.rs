//! The menus with which the user narrows the list.

use crate::app::agents::{self, AgentView};
use crate::app::history::filter::{ChangeFilter, HAND_AUTHOR};
use crate::model::{ProjectPath, Risk};
use crate::tui::dialogs::{Ask, Menu};
use crate::tui::jobs::Reply;
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::Field;

/// Returns the conditions that the menus can set, in words for the list's title.
pub fn label(filter: &ChangeFilter) -> Rich {
    let mut conditions = Vec::new();
    if filter.since_commit {
        conditions.push("since the last commit".to_owned());
    }
    if let Some(agent) = &filter.agent {
        conditions.push(format!("by {agent}"));
    }
    for file in &filter.files {
        conditions.push(format!("in {file}"));
    }
    if !filter.risks.is_empty() {
        let risks: Vec<_> = filter.risks.iter().map(|risk| risk.name()).collect();
        conditions.push(format!("{} risk", risks.join(" or ")));
    }
    Rich::join(conditions.into_iter().map(|words| rich(Role::Warning, words)), " · ")
}

/// Returns the menu of filters. Each choice ends in sending `reply` the filter with one condition
/// changed. `file` is suggested as the file to filter by, unless the filter has one.
pub fn menu(
    filter: &ChangeFilter,
    file: Option<&ProjectPath>,
    reply: &Reply<ChangeFilter>,
) -> Menu {
    let editor = FilterEditor { filter: filter.clone(), reply: reply.clone() };
    let agent_editor = editor.clone();
    let file_editor = editor.clone();
    let risk_editor = editor.clone();
    let file = filter.files.first().or(file).map(ProjectPath::to_string).unwrap_or_default();
    Menu::new("Filter", "")
        .choice(
            "Since the last git commit",
            if filter.since_commit { "on" } else { "" },
            editor.sending(|filter| filter.since_commit = !filter.since_commit),
        )
        .choice("By agent", filter.agent.as_deref().unwrap_or_default(), |cx| {
            agent_editor.ask_for_agent(cx)
        })
        .choice("By file or folder", "", move |cx| file_editor.ask_for_file(&file, cx))
        .choice("By risk", "", |cx| risk_editor.ask_for_risk(cx))
        .choice("Show everything", "", editor.sending(|filter| *filter = ChangeFilter::default()))
}

/// Holds the filter in force, and where to send an edited one.
#[derive(Clone)]
struct FilterEditor {
    filter: ChangeFilter,
    reply: Reply<ChangeFilter>,
}

impl FilterEditor {
    fn send(mut self, edit: impl FnOnce(&mut ChangeFilter)) {
        edit(&mut self.filter);
        self.reply.send(self.filter);
    }

    /// Returns the action of a menu's choice, which sends the filter with this edit.
    fn sending<F: FnOnce(&mut ChangeFilter)>(&self, edit: F) -> impl FnOnce(&mut Context) + use<F> {
        let editor = self.clone();
        move |_| editor.send(edit)
    }

    fn ask_for_agent(self, cx: &mut Context) {
        cx.perform("Listing agents", agents::list, move |agents, cx| {
            cx.open(self.agent_menu(agents));
        });
    }

    /// Returns a menu of the agents that have been heard from, and of the user.
    fn agent_menu(&self, agents: Vec<AgentView>) -> Menu {
        let heard = agents.into_iter().filter(|agent| agent.last_heard.is_some());
        let mut menu = Menu::new("By agent", "");
        for name in heard.map(|agent| agent.name).chain([HAND_AUTHOR.to_owned()]) {
            let agent = Some(name.clone());
            menu = menu.choice(&name, "", self.sending(|filter| filter.agent = agent));
        }
        menu.choice("Anyone", "", self.sending(|filter| filter.agent = None))
    }

    fn ask_for_file(self, suggestion: &str, cx: &mut Context) {
        let hint = "A path from the project's top folder. Leave it empty for any.";
        cx.open(Ask::new("By file or folder", hint, Field::new(suggestion), move |path, _| {
            let path = path.trim_start_matches("./").trim_end_matches('/');
            let files = if path.is_empty() { Vec::new() } else { vec![path.into()] };
            self.send(|filter| filter.files = files);
        }));
    }

    fn ask_for_risk(self, cx: &mut Context) {
        let choices = [
            ("High", vec![Risk::High]),
            ("Medium or high", vec![Risk::Medium, Risk::High]),
            ("Low", vec![Risk::Low]),
            ("Unrated", vec![Risk::Unrated]),
            ("Any", Vec::new()),
        ];
        let mut menu = Menu::new("By risk", "Risk is rated in each change's AI summary.");
        for (label, risks) in choices {
            menu = menu.choice(label, "", self.sending(|filter| filter.risks = risks));
        }
        cx.open(menu);
    }
}
