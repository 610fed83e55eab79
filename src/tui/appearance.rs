//! The theme and the mouse switch, kept in step with the config and the terminal.

use anyhow::Result;

use super::jobs::Job;
use super::pane::Context;
use super::theme::{self, Palette, Theme};
use crate::app::App;

pub struct Appearance {
    pub palette: Palette,
    pub theme: Theme,
    pub has_mouse: bool,
    /// What was wrong with the theme when it was last read, so that it is said only once.
    complaint: Option<String>,
    reading: Job<(Result<Theme>, bool)>,
}

fn read(engine: &App, palette: Palette) -> (Result<Theme>, bool) {
    let config = engine.config();
    (Theme::load(&config.theme, palette, &theme::folder(engine.user())), config.mouse)
}

impl Appearance {
    /// Reads the config at once, so that the first frame is in the right colours.
    pub fn new(cx: &mut Context) -> Self {
        let palette = Palette::from_environment();
        let (theme, has_mouse, complaint, reading) = Default::default();
        let mut appearance = Self { palette, theme, has_mouse, complaint, reading };
        appearance.adopt(read(&cx.app, palette), cx);
        appearance
    }

    pub fn refresh(&self, cx: &Context) {
        let palette = self.palette;
        cx.load(&self.reading, move |engine| read(engine, palette));
    }

    pub fn update(&mut self, cx: &mut Context) {
        if let Some(found) = self.reading.take() {
            self.adopt(found, cx);
        }
    }

    fn adopt(&mut self, (theme, has_mouse): (Result<Theme>, bool), cx: &mut Context) {
        let complaint = theme.as_ref().err().map(|error| format!("{error:#}"));
        if let Err(error) = &theme
            && complaint != self.complaint
        {
            cx.fail(error);
        }
        self.theme = theme.unwrap_or_else(|_| Theme::built_in(theme::AUTOMATIC, self.palette));
        (self.has_mouse, self.complaint) = (has_mouse, complaint);
    }
}
