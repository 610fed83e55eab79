//! Links the binary to start quickly on Linux, where a hook or a short command is mostly start-up.
//! `docs/performance.md` has what each choice saves, and what it costs.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |name, value| var(name).is_ok_and(|values| values.split(',').any(|it| it == value));
    if has("CARGO_CFG_TARGET_OS", "linux")
        && has("CARGO_CFG_TARGET_ENV", "gnu")
        && !has("CARGO_CFG_TARGET_FEATURE", "crt-static")
    {
        // At a fixed address, its tables of pointers need not be rewritten at every start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder, which would otherwise be one more shared library to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
