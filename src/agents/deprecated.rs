//! Wrappers for callers that do not use the table of adapters yet.
#![allow(deprecated)]

use super::hook::format::Format;

#[allow(non_upper_case_globals)]
impl Format {
    #[deprecated(note = "use \"claude\".parse::<Format>()")]
    pub const Claude: Self = Self(super::claude::ADAPTER.hooks);
    #[deprecated(note = "use \"codex\".parse::<Format>()")]
    pub const Codex: Self = Self(super::codex::ADAPTER.hooks);
    #[deprecated(note = "use \"cursor\".parse::<Format>()")]
    pub const Cursor: Self = Self(super::cursor::ADAPTER.hooks);
    #[deprecated(note = "use \"generic\".parse::<Format>()")]
    pub const Generic: Self = Self(super::generic::HOOKS);
}

pub mod transcript {
    use std::io;
    use std::path::Path;

    use crate::agents::claude::transcript::reader;
    use crate::agents::log::LogUpdate;
    use crate::model::TranscriptCursor;

    #[deprecated(note = "use Log::read, which also adds the agent's directory to each route")]
    pub fn read(
        path: &Path,
        cursor: &mut TranscriptCursor,
        is_ours: &dyn Fn(&Path) -> bool,
    ) -> io::Result<LogUpdate> {
        reader::read(path, cursor, is_ours)
    }
}
