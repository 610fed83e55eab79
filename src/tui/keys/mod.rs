//! Keys become actions here, so panes never see a raw key. The table also feeds the bottom bar, the
//! help and `docs/tui.md`.

mod action;
mod lookup;
mod table;

pub use action::{Action, Binding, Motion, Scope, View};
pub use lookup::{bindings, groups, lookup, name_of};
