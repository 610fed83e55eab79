//! Every integration test, in one binary so that it links once.

mod basics;
mod hooks;
mod main_job;
#[cfg(unix)]
mod random_histories;
#[cfg(unix)]
mod scanning;
mod storage;
mod support;
#[cfg(unix)]
mod tui;
mod undoing;
mod watching;
