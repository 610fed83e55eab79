//! Every key.

use super::action::Action::{self, *};
use super::action::{Binding, Group, Motion, Scope, View};

const fn key(
    keys: &'static str,
    action: Action,
    label: &'static str,
    help: &'static str,
) -> Binding {
    Binding { keys, action, label, help }
}

const fn group(scope: Scope, title: &'static str, bindings: &'static [Binding]) -> Group {
    Group { scope, title, bindings }
}

#[rustfmt::skip]
pub static TABLE: &[Group] = &[
    group(Scope::ChangeList, "Lists of changes", &[
        key("u", Undo, "undo", "Undo this change, or the marked ones, after a preview"),
        key("Enter l →", Accept, "diff", "Go into the change, or open a run of hand edits"),
        key("Space", Mark, "mark", "Mark it, to undo several at once"),
        key("/", Search, "search", "Search prompts, replies, summaries, paths and ids"),
        key("f", Filter, "filter", "Filter by agent, file or risk"),
        key("C", SinceCommit, "", "Show only what came since the last git commit"),
        key("o", Fold, "", "Fold or unfold runs of hand edits"),
        key("W", WriteUp, "", "Write up the work since the last git commit"),
        key("y", Copy, "", "Copy the change's id"),
    ]),
    group(Scope::Detail, "Inside a change", &[
        key("u", Undo, "undo", "Undo the marked hunks, or else the whole change"),
        key("x", UndoFile, "undo file", "Undo only this file"),
        key("Space", Mark, "mark hunk", "Mark this hunk"),
        key("Enter", Accept, "", "Go to the file or change named on this line"),
        key("y", Copy, "", "Copy this hunk or line"),
        key("Esc", Back, "back", "Drop the search or the marks, then go back to the list"),
    ]),
    group(Scope::File, "The file at the cursor", &[
        key("H", History, "history", "Every change to it"),
        key("b", Blame, "blame", "The prompt behind each of its lines"),
        key("p", AgentPrompt, "", "Write a prompt that has an agent revert or continue the work"),
        key("e", Edit, "", "Open it in your editor"),
    ]),
    group(Scope::Change, "The selected change", &[
        key("r", Restore, "restore", "Put the whole project back to just after it"),
        key("R", RestoreBefore, "", "Put the whole project back to just before it"),
        key("F", Fork, "fork", "Start a named line of work from it"),
        key("m", Milestone, "milestone", "Set or remove its milestone"),
    ]),
    group(Scope::Diff, "Diffs", &[
        key("]", NextFile, "", "Next file"),
        key("[", PreviousFile, "", "Previous file"),
        key("}", NextHunk, "next hunk", "Next hunk"),
        key("{", PreviousHunk, "", "Previous hunk"),
        key("s", SideBySide, "split", "Side by side, or unified"),
    ]),
    group(Scope::Code, "Code", &[
        key("w", Wrap, "wrap", "Wrap long lines"),
        key("h ←", Left, "", "Scroll left"),
        key("l →", Right, "", "Scroll right"),
    ]),
    group(Scope::Preview, "Previews", &[
        key("Enter y", Accept, "confirm", "Do what the preview shows"),
        key("Esc q", Back, "cancel", "Close it and write nothing"),
    ]),
    group(Scope::PreviewFiles, "Previews of several files", &[
        key("Tab", SwitchPane, "next file", "Select the next file"),
        key("Space", Mark, "leave out", "Leave the selected file out, or take it in again"),
    ]),
    group(Scope::GitWork, "Previews of a restore over a pull, merge or switch", &[
        key("u", Undo, "undo prompts", "Keep git's work, and undo only the prompts since"),
    ]),
    group(Scope::Overlap, "At an overlap", &[
        key("1", Choose(1), "", "Keep the file as it is, and undo the rest"),
        key("2", Choose(2), "", "Undo the hunks that are free"),
        key("3", Choose(3), "", "Also undo the later changes in the way"),
        key("4", Choose(4), "", "Put the file back whole"),
        key("5", Choose(5), "", "Resolve it in your editor"),
        key("6", Choose(6), "", "Accept the proposed merge, where there is one"),
    ]),
    group(Scope::SessionList, "Sessions", &[
        key("u", Undo, "undo session", "Undo all that this session did"),
        key("Enter l →", Accept, "read", "Go into the log"),
        key("W", WriteUp, "write up", "Write it up as a commit message or for a pull request"),
        key("y", Copy, "copy id", "Copy the session's id"),
    ]),
    group(Scope::SessionLog, "Inside a session", &[
        key("Enter", Accept, "open change", "Go to the change on this line"),
        key("u", Undo, "undo", "Undo the change on this line, or else the session"),
        key("W", WriteUp, "write up", "Write the session up"),
        key("y", Copy, "", "Copy this line"),
        key("Esc h ←", Back, "back", "Back to the list"),
    ]),
    group(Scope::Culprit, "When the break is found", &[
        key("u", Undo, "undo it", "Undo the part that broke the tests"),
        key("Enter", Accept, "open hunk", "Open the change at that hunk"),
    ]),
    group(Scope::BisectIdle, "Find what broke", &[
        key("s Enter", Start, "start", "Start the search"),
        key("e", Edit, "edit command", "Edit the test command"),
        key("o", SetGood, "known good", "Name a change at which the tests passed"),
    ]),
    group(Scope::BisectRunning, "While tests run", &[
        key("x", Stop, "cancel", "Cancel"),
    ]),
    group(Scope::Settings, "Settings", &[
        key("Enter Space", Accept, "change", "Change this setting, or connect this agent"),
    ]),
    group(Scope::Linked, "History and blame", &[
        key("Enter", Accept, "open change", "Go to the change on this line"),
        key("Esc q", Back, "close", "Close"),
    ]),
    group(Scope::Reader, "Texts", &[
        key("y", Copy, "copy", "Copy all of it"),
        key("Esc q Enter", Back, "close", "Close"),
    ]),
    group(Scope::Menu, "Menus", &[
        key("Enter", Accept, "choose", "Choose"),
        key("Esc q", Back, "cancel", "Close"),
        key("J", Scroll(Motion::Down), "", "Scroll a long question down"),
        key("K", Scroll(Motion::Up), "", "Scroll it up"),
    ]),
    group(Scope::Quitting, "Quitting", &[
        key("q", Quit, "quit and stop recording", "Quit, and leave nothing recording"),
    ]),
    group(Scope::Typing, "Typing", &[
        key("Enter", Accept, "accept", "Accept"),
        key("Esc", Back, "cancel", "Cancel"),
    ]),
    group(Scope::Search, "Search", &[
        key("/", Search, "search", "Search"),
        key("n", NextMatch, "", "Next match"),
        key("N", PreviousMatch, "", "Previous match"),
    ]),
    group(Scope::Panes, "Panes", &[
        key("Tab", SwitchPane, "", "Move to the other pane"),
        key("+", Zoom, "", "Give the right or lower pane the whole screen"),
        key("J", Scroll(Motion::Down), "", "Scroll that pane down, from the list"),
        key("K", Scroll(Motion::Up), "", "Scroll it up"),
        key("Esc", Back, "", "Drop the search, the marks or the filter"),
    ]),
    group(Scope::Moving, "Moving", &[
        key("j ↓", Move(Motion::Down), "", "Down"),
        key("k ↑", Move(Motion::Up), "", "Up"),
        key("Ctrl-d", Move(Motion::HalfDown), "", "Half a page down"),
        key("Ctrl-u", Move(Motion::HalfUp), "", "Half a page up"),
        key("PgDn Ctrl-f", Move(Motion::PageDown), "", "A page down"),
        key("PgUp Ctrl-b", Move(Motion::PageUp), "", "A page up"),
        key("g Home", Move(Motion::First), "", "To the top"),
        key("G End", Move(Motion::Last), "", "To the bottom"),
    ]),
    group(Scope::Project, "Any view", &[
        key("1", Show(View::Changes), "", "Changes"),
        key("2", Show(View::Sessions), "", "Sessions"),
        key("3", Show(View::Bisect), "", "Find what broke"),
        key("4", Show(View::Timeline), "", "Timeline"),
        key("5", Show(View::Settings), "", "Settings"),
        key("U", TakeBack, "", "Take back the undo, restore or fork that you just made"),
        key("c", Checkpoint, "", "Record a checkpoint, with a message"),
        key("t", RunTests, "", "Run the tests"),
        key("X", Export, "", "Export the history"),
        key("D", Recap, "", "Recap of the day and the week"),
        key("!", Protection, "", "What is and is not protected"),
        key("q", Quit, "quit", "Quit"),
    ]),
    group(Scope::Anywhere, "Anywhere", &[
        key("?", Help, "", "The keys that work here"),
        key("Ctrl-c", Quit, "", "Quit"),
        key("Ctrl-z", Suspend, "", "Suspend to the shell"),
        key("Ctrl-l", Repaint, "", "Repaint the screen"),
    ]),
];
