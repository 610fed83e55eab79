//! Every integration test, in one binary so that it links once.

mod basics;
#[cfg(unix)]
mod random_histories;
#[cfg(unix)]
mod scanning;
mod storage;
mod support;
mod undoing;
mod watching;
