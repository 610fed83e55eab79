//! The dashboard. One thread takes messages, lets the `Ui` act on them, and draws; everything that
//! touches the disk runs in a job and wakes that thread when it is done.

mod appearance;
mod canvas;
mod chrome;
mod describe;
mod dialogs;
mod document;
mod event_loop;
mod input;
mod jobs;
mod keys;
mod message;
mod pane;
mod project;
mod rich;
mod terminal;
mod theme;
mod ui;
mod views;
mod widgets;

pub use event_loop::run;
