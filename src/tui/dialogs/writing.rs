//! The menus for texts made from the history: write-ups, prompts for an agent, and exports.

use anyhow::{Context as _, Result, bail};

use super::reader::Page;
use super::{Ask, Menu, Reader};
use crate::app::App;
use crate::app::explain::{
    self, ExportFormat, GeneratedText, Goal, IfExists, PromptRequest, SaveOutcome, Style, Work,
    WriteUpRequest, WrittenBy,
};
use crate::model::wording::counted;
use crate::model::{ChangeId, ProjectPath};
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::pane::Context;
use crate::tui::widgets::Field;

/// Returns the menu of ways to write up `work`.
pub fn write_up(work: Work) -> Menu {
    let choices = [
        ("Commit message", Style::CommitMessage, WrittenBy::Template),
        ("Markdown, for a pull request", Style::Markdown, WrittenBy::Template),
        ("Commit message, by AI", Style::CommitMessage, WrittenBy::Model),
        ("Markdown, by AI", Style::Markdown, WrittenBy::Model),
    ];
    let mut menu = Menu::new("Write up", "");
    for (label, style, written_by) in choices {
        let detail = match written_by {
            WrittenBy::Template => "from the prompts",
            WrittenBy::Model => "makes one request",
        };
        let request = WriteUpRequest { work: work.clone(), style, written_by };
        menu = menu.choice(label, detail, move |cx| show_write_up(label, request, cx));
    }
    menu
}

fn show_write_up(title: &str, request: WriteUpRequest, cx: &mut Context) {
    cx.open(Reader::loading(title, cx, move |app| {
        Ok(match explain::write_up(app, &request)? {
            Some(generated) => page_of(generated),
            None => "There is nothing to write up.".to_owned().into(),
        })
    }));
}

/// Returns the menu of prompts about what `change` did to `path`.
pub fn agent_prompt(path: ProjectPath, change: ChangeId) -> Menu {
    let question = format!("A prompt to paste into your agent, about what {change} did to {path}.");
    let to_revert =
        PromptRequest { path, change: Some(change), goal: Some(Goal::Revert), instruction: None };
    let to_continue = PromptRequest { goal: Some(Goal::Continue), ..to_revert.clone() };
    Menu::new("Agent prompt", &question)
        .choice("Revert it", "and keep later work", |cx| show_prompt(to_revert, cx))
        .choice("Continue from it", "", |cx| ask_for_instruction(to_continue, cx))
}

fn ask_for_instruction(mut request: PromptRequest, cx: &mut Context) {
    cx.open(Ask::new("What should the agent do next?", "", Field::default(), move |text, cx| {
        if !text.is_empty() {
            request.instruction = Some(text);
        }
        show_prompt(request, cx);
    }));
}

fn show_prompt(request: PromptRequest, cx: &mut Context) {
    cx.open(Reader::loading("Prompt for your agent", cx, move |app| {
        explain::agent_prompt(app, &request).map(page_of)
    }));
}

/// Returns a page that shows a text with its note beneath. Only the text is copied.
fn page_of(generated: GeneratedText) -> Page {
    let mut document = Document::of_text(&generated.text);
    if let Some(note) = generated.note {
        document.add_gap();
        describe::add_warning(&mut document, note);
    }
    Page { document, text: generated.text, row: 0 }
}

/// Returns the menu of export formats.
pub fn export() -> Menu {
    let choices = [
        ("HTML", "html", ExportFormat::Html),
        ("Markdown", "md", ExportFormat::Markdown),
        ("JSON", "json", ExportFormat::Json),
    ];
    let mut menu = Menu::new("Export", "The whole history, with secrets redacted.");
    for (label, extension, format) in choices {
        menu = menu.choice(label, "", move |cx| ask_for_export_path(format, extension, cx));
    }
    menu
}

fn ask_for_export_path(format: ExportFormat, extension: &str, cx: &mut Context) {
    let project = cx.app.root().file_name().unwrap_or_default().to_string_lossy();
    let field = Field::new(&format!("~/{project}-history.{extension}"));
    cx.open(Ask::new("Export to", "A file that does not exist yet.", field, move |name, cx| {
        cx.perform(
            "Exporting",
            move |app| save_export(app, format, &name),
            |message, cx| cx.report(&message),
        );
    }));
}

/// Exports to the file that the user named, and returns the message to show.
fn save_export(app: &App, format: ExportFormat, name: &str) -> Result<String> {
    let path = explain::expand_home(app, name);
    let failure = format!("cannot create {}", path.display());
    match explain::save_export(app, format, &path, IfExists::Keep).context(failure.clone())? {
        SaveOutcome::Saved { changes } => {
            Ok(format!("Exported {} to {name}", counted(changes, "change")))
        }
        SaveOutcome::AlreadyExists => bail!("{failure}: it exists already"),
    }
}
