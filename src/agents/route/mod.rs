//! A session's route: the service that its requests went to, and the account that paid for them.
//!
//! Hooks and transcripts give evidence of it ([`observe`]), and [`resolve`] finds the way to start
//! a client on that same route, or says why there is none. The history holds only fingerprints of
//! settings, so a process can use a variable of its own only if the session had the very same.

pub(super) mod client;
pub(super) mod environment;
pub(super) mod evidence;
pub(super) mod files;
mod session;
pub(super) mod variables;

pub use self::client::{Author, ClientRoute, Routing};
pub use self::environment::Environment;
pub use self::session::{inherited, is_rerouted_by, observe, resolve};
pub use self::variables::Variables;
