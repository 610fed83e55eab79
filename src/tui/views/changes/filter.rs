//! Narrowing the list.

use anyhow::Result;

use crate::app::App;
use crate::engine::query::{self, Filter};
use crate::model::{ProjectPath, Risk};
use crate::store::Snapshot;
use crate::tui::dialogs::{Ask, Menu};
use crate::tui::jobs::Reply;
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::Field;

#[derive(Clone, Default, PartialEq)]
pub struct Criteria {
    pub since_commit: bool,
    agent: Option<String>,
    file: Option<ProjectPath>,
    risks: Vec<Risk>,
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn filter(&self, engine: &App, snapshot: &Snapshot) -> Result<Filter> {
        let uncommitted =
            self.since_commit.then(|| query::uncommitted_changes(engine, snapshot)).transpose()?;
        Ok(Filter {
            agent: self.agent.clone(),
            files: self.file.iter().cloned().collect(),
            risks: self.risks.clone(),
            among: uncommitted.map(|it| it.changes.iter().map(|change| change.id).collect()),
            ..Filter::default()
        })
    }

    pub fn words(&self) -> Rich {
        let risks: Vec<_> = self.risks.iter().map(|risk| risk.name()).collect();
        let words = [
            self.since_commit.then(|| "since the last commit".to_owned()),
            self.agent.as_ref().map(|agent| format!("by {agent}")),
            self.file.as_ref().map(|file| format!("in {file}")),
            (!risks.is_empty()).then(|| format!("{} risk", risks.join(" or "))),
        ];
        Rich::join(words.into_iter().flatten().map(|words| rich(Role::Warning, words)), " · ")
    }

    /// Each choice sends these criteria with one of them changed.
    pub fn menu(&self, file: Option<&ProjectPath>, reply: &Reply<Self>) -> Menu {
        let editor = Editor { criteria: self.clone(), reply: reply.clone() };
        let (agent, path, risk) = (editor.clone(), editor.clone(), editor.clone());
        let file = self.file.as_ref().or(file).map(ProjectPath::to_string).unwrap_or_default();
        let commit = if self.since_commit { "on" } else { "" };
        Menu::new("Filter", "")
            .choice(
                "Since the last git commit",
                commit,
                editor.setting(|it| it.since_commit ^= true),
            )
            .choice("By agent", self.agent.as_deref().unwrap_or_default(), |cx| {
                agent.ask_for_agent(cx)
            })
            .choice("By file or folder", "", move |cx| path.ask_for_file(&file, cx))
            .choice("By risk", "", |cx| risk.ask_for_risk(cx))
            .choice("Show everything", "", editor.setting(|it| *it = Self::default()))
    }
}

#[derive(Clone)]
struct Editor {
    criteria: Criteria,
    reply: Reply<Criteria>,
}

impl Editor {
    fn setting<F: FnOnce(&mut Criteria)>(&self, edit: F) -> impl FnOnce(&mut Context) + use<F> {
        let Self { mut criteria, reply } = self.clone();
        move |_| {
            edit(&mut criteria);
            reply.send(criteria);
        }
    }

    fn ask_for_agent(self, cx: &mut Context) {
        cx.perform(
            "Listing agents",
            |app| query::agent_statuses(app),
            move |agents, cx| {
                let heard = agents
                    .into_iter()
                    .filter(|it| it.heard.by_hook.or(it.heard.by_transcript).is_some());
                let names = heard.map(|agent| agent.name).chain(["you".to_owned()]);
                let add = |menu: Menu, name: String| {
                    menu.choice(&name.clone(), "", self.setting(|it| it.agent = Some(name)))
                };
                cx.open(names.fold(Menu::new("By agent", ""), add).choice(
                    "Anyone",
                    "",
                    self.setting(|it| it.agent = None),
                ));
            },
        );
    }

    fn ask_for_file(self, suggestion: &str, cx: &mut Context) {
        let hint = "A path from the project's top folder. Leave it empty for any.";
        cx.open(Ask::new("By file or folder", hint, Field::new(suggestion), move |path, cx| {
            let path = path.trim_start_matches("./").trim_end_matches('/');
            self.setting(|it| it.file = (!path.is_empty()).then(|| path.into()))(cx);
        }));
    }

    fn ask_for_risk(self, cx: &mut Context) {
        let levels = [
            ("High", vec![Risk::High]),
            ("Medium or high", vec![Risk::Medium, Risk::High]),
            ("Low", vec![Risk::Low]),
            ("Unrated", vec![Risk::Unrated]),
            ("Any", Vec::new()),
        ];
        let add = |menu: Menu, (label, risks)| {
            menu.choice(label, "", self.setting(|it| it.risks = risks))
        };
        cx.open(
            levels
                .into_iter()
                .fold(Menu::new("By risk", "Risk is rated in each change's AI summary."), add),
        );
    }
}
