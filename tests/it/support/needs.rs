//! Tests that need a program which a bare machine may lack.

use std::io::Write;

/// Says so if something is missing, or fails where everything is meant to be installed.
pub fn is_available(what: &str, is_there: bool) -> bool {
    assert!(
        is_there || std::env::var_os("WHYDID_REQUIRE_TOOLCHAINS").is_none(),
        "{what} is missing"
    );
    if !is_there {
        // Straight to stderr, which the test harness does not capture.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {what} is missing");
    }
    is_there
}

pub fn has(programs: &[&str]) -> bool {
    programs.iter().all(|program| is_available(program, which::which(program).is_ok()))
}

/// Ends the test, saying so, unless these programs are installed.
macro_rules! needs {
    ($($program:literal),+) => {
        if !$crate::support::has(&[$($program),+]) {
            return;
        }
    };
}
