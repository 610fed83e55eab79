//! Turns each agent's own formats into [`Event`](crate::model::Event)s.

mod claude;
pub mod transcript;
