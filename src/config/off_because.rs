//! The reasons for which AI can be off although no config file says so.

/// Says why AI is off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffBecause {
    /// This process has `WHYDID_AI=off`.
    Variable,
    /// The project's watcher was started with `WHYDID_AI=off`.
    Watcher,
    /// A config that said so no longer does, or is not the one that this process reads.
    EarlierSetting,
    /// A config has an unknown key that may be meant to limit or redirect what a model gets.
    UnknownKey,
}

impl OffBecause {
    /// Returns the reason, worded to follow "off, because".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Variable => "WHYDID_AI is off here",
            Self::Watcher => "the watcher was started with WHYDID_AI=off",
            Self::EarlierSetting => "ai.provider was set to off",
            Self::UnknownKey => {
                "a config.json has an unknown key that may be meant to keep something out"
            }
        }
    }

    /// Returns what turns AI on again.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Variable => "unset WHYDID_AI",
            Self::Watcher => {
                "restart the watcher without it, and run `whydid config ai.provider auto`"
            }
            Self::EarlierSetting => "run `whydid config ai.provider auto`",
            Self::UnknownKey => "correct or remove the key that `whydid config` names",
        }
    }
}
