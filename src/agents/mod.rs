//! A file per agent: its formats turned into [`crate::model::Event`], and its hook set-up.
