//! The dashboard with settings that the user wrote by hand.

use super::{SMALL, open};
use crate::support::Project;

#[test]
fn the_users_own_theme_applies_and_an_unknown_key_is_named() {
    let project = Project::with(&[("a", "1")]);
    project.ok("config --user theme high-contrast");
    project.write(".whydid/config.json", r#"{"quiet": 5}"#);
    let mut screen = open(&project, SMALL);
    screen.see("unknown key, \"quiet\"");
    screen.press("5").see("high-contrast").until("a black background", |terminal| {
        terminal.screen().cell(5, 5).unwrap().bgcolor() == vt100::Color::Idx(16)
    });
}
