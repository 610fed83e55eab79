//! The theme and the mouse switch, kept in step with the config and the terminal.

use anyhow::Result;

use super::jobs::Job;
use super::pane::Context;
use super::theme::{self, Palette, Theme};
use crate::app::{App, config};
use crate::model::ErrorReport;

/// Holds how the dashboard looks, and whether it takes the mouse.
pub struct Appearance {
    pub palette: Palette,
    pub theme: Theme,
    pub has_mouse: bool,
    /// What was wrong with the theme when it was last read, so that it is said only once.
    theme_error: Option<ErrorReport>,
    reading: Job<Loaded>,
}

/// Holds the result of reading the settings and the theme that they name.
struct Loaded {
    theme: Result<Theme>,
    has_mouse: bool,
}

fn load(app: &App, palette: Palette) -> Loaded {
    let settings = config::appearance(app);
    let theme = Theme::load(&settings.theme, palette, &theme::themes_dir(config::user_dirs(app)));
    Loaded { theme, has_mouse: settings.mouse }
}

impl Appearance {
    /// Reads the config at once, so that the first frame is in the right colours. It also names
    /// the config's first unknown key, since the screen hides what was printed before it opened.
    pub fn new(cx: &mut Context) -> Self {
        let palette = Palette::from_environment();
        let mut appearance = Self {
            palette,
            theme: Theme::default(),
            has_mouse: false,
            theme_error: None,
            reading: Job::default(),
        };
        appearance.apply(load(&cx.app, palette), cx);
        if let Some(warning) = config::warnings(&cx.app).first() {
            cx.say(&warning.message);
        }
        appearance
    }

    /// Starts to read the config again, in the background.
    pub fn refresh(&self, cx: &Context) {
        let palette = self.palette;
        cx.load(&self.reading, move |app| load(app, palette));
    }

    /// Applies what [`Self::refresh`] has read, if that has finished.
    pub fn update(&mut self, cx: &mut Context) {
        if let Some(loaded) = self.reading.take() {
            self.apply(loaded, cx);
        }
    }

    /// Takes on the settings. A theme that did not load gives way to the automatic one.
    fn apply(&mut self, loaded: Loaded, cx: &mut Context) {
        self.has_mouse = loaded.has_mouse;
        match loaded.theme {
            Ok(theme) => {
                self.theme = theme;
                self.theme_error = None;
            }
            Err(error) => {
                let report = ErrorReport::of(&error);
                if self.theme_error.as_ref() != Some(&report) {
                    cx.fail(&error);
                }
                self.theme = Theme::built_in(theme::AUTOMATIC, self.palette);
                self.theme_error = Some(report);
            }
        }
    }
}
