//! The keys that work where the user is.

use super::Reader;
use crate::tui::document::Document;
use crate::tui::keys::{self, Scope};
use crate::tui::rich::rich;
use crate::tui::theme::Role;

/// Returns a dialog that lists the keys in force.
pub fn help(scopes: &[Scope]) -> Reader {
    let mut document = Document::default();
    for group in keys::groups(scopes) {
        document.add_gap();
        document.add_line(rich(Role::Strong, group.title));
        for binding in group.bindings {
            // A more particular scope may have taken some of its keys.
            let works = |key: &&str| keys::lookup(scopes, key) == Some(binding.action);
            let working: Vec<_> = binding.keys.split(' ').filter(works).collect();
            if !working.is_empty() {
                let lead = rich(Role::Key, format!("{:>12}  ", working.join(" ")));
                document.add_hanging_line(lead, rich(Role::Text, binding.help));
            }
        }
    }
    Reader::new(rich(Role::Heading, "Keys"), document.into())
}
