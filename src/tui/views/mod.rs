//! The screens that the digits switch between.

mod bisect;
mod changes;
mod sessions;
mod settings;

use self::bisect::Bisect;
use self::changes::Changes;
use self::sessions::Sessions;
use self::settings::Settings;
use super::keys::View;
use super::pane::Pane;

/// Holds every view, and which of them is on the screen.
pub struct Views {
    pub shown: View,
    pub changes: Changes,
    sessions: Sessions,
    pub bisect: Bisect,
    pub timeline: Changes,
    settings: Settings,
}

impl Default for Views {
    fn default() -> Self {
        Self {
            shown: View::default(),
            changes: Changes::default(),
            sessions: Sessions::default(),
            bisect: Bisect::default(),
            timeline: Changes::timeline(),
            settings: Settings::default(),
        }
    }
}

impl Views {
    pub fn current(&mut self) -> &mut dyn Pane {
        match self.shown {
            View::Changes => &mut self.changes,
            View::Sessions => &mut self.sessions,
            View::Bisect => &mut self.bisect,
            View::Timeline => &mut self.timeline,
            View::Settings => &mut self.settings,
        }
    }

    pub fn all(&mut self) -> [&mut dyn Pane; 5] {
        [
            &mut self.changes,
            &mut self.sessions,
            &mut self.bisect,
            &mut self.timeline,
            &mut self.settings,
        ]
    }
}
