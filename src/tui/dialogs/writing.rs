//! Texts made from the history, to be copied or saved: write-ups, agent prompts and exports.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::reader::Page;
use super::{Ask, Menu, Reader};
use crate::ai::{self, Explainer, GeneratedText, Goal};
use crate::app::App;
use crate::model::wording::counted;
use crate::model::{ChangeId, ProjectPath};
use crate::reports::{self, Format, Style, Work};
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::pane::Context;
use crate::tui::widgets::Field;

fn page(told: GeneratedText) -> Page {
    let mut document = Document::of_text(&told.text);
    if let Some(note) = told.note {
        document.gap();
        describe::add_warning(&mut document, note);
    }
    Page { document, text: told.text, row: 0 }
}

pub fn write_up(work: Work) -> Menu {
    let forms = [
        ("Commit message", Style::CommitMessage, false),
        ("Markdown, for a pull request", Style::Markdown, false),
        ("Commit message, by AI", Style::CommitMessage, true),
        ("Markdown, by AI", Style::Markdown, true),
    ];
    forms.into_iter().fold(Menu::new("Write up", ""), |menu, (label, style, with_ai)| {
        let work = work.clone();
        menu.choice(
            label,
            if with_ai { "makes one request" } else { "from the prompts" },
            move |cx| {
                cx.open(Reader::loading(label, cx, move |engine| {
                    let told = reports::write_up(&Explainer::new(engine), &work, style, with_ai)?;
                    Ok(told.map_or_else(|| "There is nothing to write up.".to_owned().into(), page))
                }));
            },
        )
    })
}

pub fn agent_prompt(path: ProjectPath, change: ChangeId) -> Menu {
    let question = format!("A prompt to paste into your agent, about what {change} did to {path}.");
    let write = move |goal, instruction: Option<String>, cx: &mut Context| {
        cx.open(Reader::loading("Prompt for your agent", cx, move |engine| {
            ai::agent_prompt(
                &Explainer::new(engine),
                &path,
                Some(change),
                goal,
                instruction.as_deref(),
            )
            .map(page)
        }));
    };
    let revert = write.clone();
    Menu::new("Agent prompt", &question)
        .choice("Revert it", "and keep later work", |cx| revert(Goal::Revert, None, cx))
        .choice("Continue from it", "", |cx| {
            let then = |text: String, cx: &mut Context| {
                write(Goal::Continue, Some(text).filter(|it| !it.is_empty()), cx)
            };
            cx.open(Ask::new("What should the agent do next?", "", Field::default(), then));
        })
}

pub fn export() -> Menu {
    let formats = [
        ("HTML", "html", Format::Html),
        ("Markdown", "md", Format::Markdown),
        ("JSON", "json", Format::Json),
    ];
    let menu = Menu::new("Export", "The whole history, with secrets redacted.");
    formats.into_iter().fold(menu, |menu, (label, ending, format)| {
        menu.choice(label, "", move |cx| {
            let project = cx.app.root().file_name().unwrap_or_default().to_string_lossy();
            let field = Field::new(&format!("~/{project}-history.{ending}"));
            cx.open(Ask::new(
                "Export to",
                "A file that does not exist yet.",
                field,
                move |name, cx| {
                    cx.perform(
                        "Exporting",
                        move |engine| save(engine, format, &name),
                        |said, cx| cx.report(&said),
                    );
                },
            ));
        })
    })
}

fn save(engine: &App, format: Format, name: &str) -> Result<String> {
    let path = name
        .strip_prefix("~/")
        .map_or(Path::new(name).to_owned(), |rest| engine.user().home.join(rest));
    let failure = || format!("cannot create {}", path.display());
    ensure!(path.symlink_metadata().is_err(), "{}: it exists already", failure());
    let changes =
        reports::export_to(&Explainer::new(engine), format, &path).with_context(failure)?;
    Ok(format!("Exported {} to {name}", counted(changes, "change")))
}
