//! Activates this machine, by Lemon Squeezy's License API. No feature depends on the result.

mod activation;
mod device;
mod server;
mod stored;

pub use activation::{Login, Logout, OnServerFailure, login, logout};
pub use server::BUILT_IN_SERVER;
pub use stored::License;
