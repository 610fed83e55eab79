//! Keys become actions here, so panes never see a raw key. The table also feeds the bottom bar, the
//! help and `docs/tui.md`.

mod table;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

pub use table::TABLE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Help,
    Quit,
    Suspend,
    Repaint,
    Show(View),
    Checkpoint,
    TakeBack,
    RunTests,
    Export,
    Recap,
    Protection,

    Move(Motion),
    /// Moves the detail while the list keeps the keys.
    Scroll(Motion),
    Click(Position),
    Wheel(Position, Motion),
    Left,
    Right,
    Accept,
    Back,
    SwitchPane,
    Zoom,
    Search,
    NextMatch,
    PreviousMatch,

    NextFile,
    PreviousFile,
    NextHunk,
    PreviousHunk,
    SideBySide,
    Wrap,

    Mark,
    Undo,
    UndoFile,
    Restore,
    RestoreBefore,
    Fork,
    Milestone,
    AgentPrompt,
    History,
    Blame,
    Edit,
    Copy,
    Filter,
    SinceCommit,
    Fold,
    WriteUp,
    Start,
    Stop,
    SetGood,
    /// The choice with this number, from 1.
    Choose(u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Changes,
    Sessions,
    Bisect,
    Timeline,
    Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    HalfUp,
    HalfDown,
    PageUp,
    PageDown,
    First,
    Last,
}

impl Motion {
    pub fn rows(self, page: usize) -> isize {
        let (half, page) = (page.div_ceil(2) as isize, page as isize);
        match self {
            Self::Up => -1,
            Self::Down => 1,
            Self::HalfUp => -half,
            Self::HalfDown => half,
            Self::PageUp => -page,
            Self::PageDown => page,
            Self::First => isize::MIN,
            Self::Last => isize::MAX,
        }
    }
}

/// A set of keys that hold together. A pane lists those in force, and the first to bind a key wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    ChangeList,
    Detail,
    Change,
    File,
    SessionList,
    SessionLog,
    BisectIdle,
    BisectRunning,
    Culprit,
    Settings,
    Preview,
    PreviewFiles,
    GitWork,
    Overlap,
    Linked,
    Reader,
    Menu,
    Quitting,
    Typing,
    Diff,
    Code,
    Search,
    Panes,
    Moving,
    Project,
    Anywhere,
}

pub struct Group {
    pub scope: Scope,
    pub title: &'static str,
    pub bindings: &'static [Binding],
}

pub struct Binding {
    /// Names as [`name_of`] gives them, with spaces between. The bar shows the first.
    pub keys: &'static str,
    pub action: Action,
    /// Its word in the bottom bar. Empty for a key that only the help lists.
    pub label: &'static str,
    pub help: &'static str,
}

impl Binding {
    pub fn has_key(&self, name: &str) -> bool {
        self.keys.split(' ').any(|key| key == name)
    }

    pub fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

pub fn groups(scopes: &[Scope]) -> impl Iterator<Item = &'static Group> {
    scopes.iter().flat_map(|scope| TABLE.iter().filter(move |group| group.scope == *scope))
}

pub fn bindings(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    groups(scopes).flat_map(|group| group.bindings)
}

/// What the key with this name does.
pub fn lookup(scopes: &[Scope], name: &str) -> Option<Action> {
    bindings(scopes).find(|it| it.has_key(name)).map(|it| it.action)
}

pub fn name_of(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        KeyCode::Char(letter) => letter.to_string(),
        KeyCode::Up => "↑".to_owned(),
        KeyCode::Down => "↓".to_owned(),
        KeyCode::Left => "←".to_owned(),
        KeyCode::Right => "→".to_owned(),
        KeyCode::PageUp => "PgUp".to_owned(),
        KeyCode::PageDown => "PgDn".to_owned(),
        KeyCode::BackTab => "Tab".to_owned(),
        other => format!("{other:?}"),
    };
    match key.modifiers - KeyModifiers::SHIFT {
        KeyModifiers::CONTROL => format!("Ctrl-{name}"),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_group_binds_a_key_twice() {
        for group in TABLE {
            let mut seen = HashSet::new();
            for key in group.bindings.iter().flat_map(|binding| binding.keys.split(' ')) {
                assert!(seen.insert(key), "{key} in {}", group.title);
            }
        }
    }

    #[test]
    fn the_manual_lists_every_key() {
        let mut expected = String::from("| Where | Keys | Action |\n|---|---|---|\n");
        for group in TABLE {
            for (index, binding) in group.bindings.iter().enumerate() {
                let title = if index == 0 { group.title } else { "" };
                let keys = binding.keys.replace(' ', "` `");
                expected += &format!("| {title} | `{keys}` | {} |\n", binding.help);
            }
        }
        let manual = include_str!("../../../docs/tui.md").replace("\r\n", "\n");
        assert!(manual.contains(&expected), "put this table in docs/tui.md:\n\n{expected}");
    }
}
