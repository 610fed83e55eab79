//! What a key can ask for, and the parts that the table of keys is made of.

use ratatui::layout::Position;

/// What the user asked for, whichever key or click they used.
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
    /// Returns how many rows to move, where `page` rows are in view.
    pub fn rows(self, page: usize) -> isize {
        let half = page.div_ceil(2) as isize;
        let page = page as isize;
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
    /// Names as `name_of` gives them, with spaces between. The bar shows the first.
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
