//! Every integration test, in one binary so that it links once.

// Some tests need Linux, and leave their helpers unused elsewhere.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

#[macro_use]
mod support;

mod architecture;
mod attribution;
mod basics;
#[cfg(unix)]
mod bisecting;
mod connecting;
mod endpoint;
mod explaining;
mod first_use;
mod git_moves;
mod hooks;
#[cfg(unix)]
mod ignoring;
mod injected_clock;
mod main_job;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod on_a_terminal;
#[cfg(unix)]
mod other_users;
mod packaging;
#[cfg(unix)]
mod random_histories;
mod replays;
#[cfg(target_os = "linux")]
mod safety;
#[cfg(unix)]
mod scanning;
mod scripted_agent;
mod sessions;
mod storage;
#[cfg(unix)]
mod tui;
mod undoing;
#[cfg(unix)]
mod upgrading;
mod watching;
mod worktrees;
