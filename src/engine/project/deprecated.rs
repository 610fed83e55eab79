//! Old entry points, to be deleted once nothing calls them.

#[deprecated(note = "use `project::is_no_history(&error)`")]
pub type NoHistory = super::location::NoHistory;

#[deprecated(note = "use `record::put_back`")]
pub fn put_back(engine: &super::Engine) -> anyhow::Result<super::PutBack> {
    crate::engine::record::put_back(engine)
}
