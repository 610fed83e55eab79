//! Records, labels, queries and undoes. It returns plans and reports, and never prints or asks.
//!
//! Each module uses only those before it: `project`, `query`, `attribution`, `record`, `rewind`, `maintenance`.

pub mod attribution;
pub mod maintenance;
pub mod project;
pub mod query;
pub mod record;
pub mod rewind;
