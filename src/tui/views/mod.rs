//! The screens that the digits switch between.

mod changes;

use self::changes::Changes;
use super::keys::View;
use super::pane::Pane;

#[derive(Default)]
pub struct Views {
    pub shown: View,
    pub changes: Changes,
}

impl Views {
    pub fn current(&mut self) -> &mut dyn Pane {
        &mut self.changes
    }

    pub fn all(&mut self) -> [&mut dyn Pane; 1] {
        [&mut self.changes]
    }
}
