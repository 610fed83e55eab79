//! The source of the current time.

use std::sync::Arc;

use super::Time;

/// Tells the time. The engine is given one, so that a test can set it.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Time + Send + Sync>);

impl Clock {
    /// Returns a clock that asks `now` each time that it is read.
    pub fn new(now: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    /// Returns the system's clock.
    pub fn system() -> Self {
        Self::new(Time::now)
    }

    pub fn now(&self) -> Time {
        (self.0)()
    }
}
