//! What the keys that work in any view do to the project as a whole.

use super::dialogs::{self, Ask, Menu, Preview, Reader, health};
use super::keys::{Action, Scope};
use super::pane::{Context, Errand, Request};
use super::widgets::Field;
use crate::app::Caller;
use crate::app::project::checkpoint::{self, CheckpointRequest};

/// Carries out an action on the project as a whole, and returns whether it was one.
pub fn act(action: Action, cx: &mut Context) -> bool {
    match action {
        Action::TakeBack => take_back(cx),
        Action::Checkpoint => ask_for_checkpoint(cx),
        Action::Export => cx.open(dialogs::export()),
        Action::Recap => cx.open(Reader::loading("Recap", cx, health::recap)),
        Action::Protection => cx.open(Reader::loading("Protection", cx, health::protection)),
        _ => return false,
    }
    true
}

/// Undoes the last operation that was made in this dashboard.
fn take_back(cx: &mut Context) {
    let Some(change) = cx.last_operation else {
        return cx.say("Nothing to take back yet. Select any change and press u to undo it.");
    };
    Preview::take_back(change, cx);
}

/// Asks for a message, and ends the change that is being made by hand.
fn ask_for_checkpoint(cx: &mut Context) {
    let hint = "Ends the change being made by hand. Give it a message, or leave this empty.";
    cx.open(Ask::new("Checkpoint", hint, Field::default(), |message, cx| {
        let request = CheckpointRequest { message: Some(message), ..CheckpointRequest::default() };
        cx.perform(
            "Recording",
            |app| checkpoint::checkpoint(app, request, &Caller::default()),
            |change, cx| match change {
                Some(change) => cx.report(&format!("Recorded {}", change.info.id)),
                None => cx.say("Nothing has changed since the last checkpoint"),
            },
        );
    }));
}

/// Returns the menu that asks, on quitting, whether to go on recording. It is shown only when this
/// process is the watcher.
pub fn quit_menu() -> Menu {
    let quit = |leaves_daemon| {
        move |cx: &mut Context| cx.request(Request::Terminal(Errand::Quit { leaves_daemon }))
    };
    Menu::new(
        "Quit",
        "This dashboard is what records the project, so recording stops when it closes.",
    )
    .choice("Keep recording in the background", "starts the daemon", quit(true))
    .choice("Quit and stop recording", "", quit(false))
    .with_keys(Scope::Quitting)
}
