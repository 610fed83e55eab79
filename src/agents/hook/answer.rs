//! What a hook prints for the agent that ran it.

use serde_json::Value;

/// Describes a hook's output, and where in it a note for the model goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The hook prints nothing, and can carry no note.
    Nothing,
    /// The hook prints the note as plain text, if there is one.
    Text,
    /// The hook prints this JSON object, which has no place for a note.
    Json(Value),
    /// The hook prints the object, and puts a note, if there is one, under the nested `note_keys`.
    JsonWithNote { object: Value, note_keys: &'static [&'static str] },
    /// The hook does the same, but prints nothing if there is no note.
    JsonIfNote { object: Value, note_keys: &'static [&'static str] },
}

impl Answer {
    /// Returns whether a note that is put in this answer reaches the model.
    pub fn carries_notes(&self) -> bool {
        !matches!(self, Self::Nothing | Self::Json(_))
    }

    /// Returns the text to print.
    pub fn render(&self, note: Option<&str>) -> String {
        match (self, note) {
            (Self::Nothing, _) | (Self::Text | Self::JsonIfNote { .. }, None) => String::new(),
            (Self::Text, Some(note)) => format!("{note}\n"),
            (Self::Json(object), _) | (Self::JsonWithNote { object, .. }, None) => {
                format!("{object}\n")
            }
            (
                Self::JsonWithNote { object, note_keys } | Self::JsonIfNote { object, note_keys },
                Some(note),
            ) => {
                let mut object = object.clone();
                let mut slot = &mut object;
                for key in *note_keys {
                    slot = &mut slot[*key];
                }
                *slot = note.into();
                format!("{object}\n")
            }
        }
    }
}
