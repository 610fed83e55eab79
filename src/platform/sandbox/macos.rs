//! The sandbox on macOS, by `sandbox-exec`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const ALLOW_ALL: &str = "(version 1)\n(allow default)\n";

/// Returns whether a profile can be applied, which inside another sandbox it cannot.
#[cfg(target_os = "macos")]
pub fn is_available() -> bool {
    let trial = Command::new(PROGRAM).args(["-p", ALLOW_ALL, "/usr/bin/true"]).output();
    trial.is_ok_and(|output| output.status.success())
}

/// Returns a command that runs the program and args of `inner`, while writes to `protected` are
/// denied, except in `scratch`.
///
/// Paths are passed as parameters, so that no character in one can change the profile.
pub fn wrap(protected: &BTreeSet<PathBuf>, scratch: &Path, inner: &Command) -> Command {
    let denied = protected.iter().map(|path| ("deny", path.as_path()));
    // Of the rules that match, the last one counts.
    let rules = denied.chain([("allow", scratch)]);

    let mut command = Command::new(PROGRAM);
    let mut profile = String::from(ALLOW_ALL);
    for (index, (action, path)) in rules.enumerate() {
        profile += &format!("({action} file-write* (subpath (param \"PATH{index}\")))\n");
        let mut definition = OsString::from(format!("PATH{index}="));
        definition.push(path);
        command.arg("-D").arg(definition);
    }
    command.arg("-p").arg(profile).arg(inner.get_program()).args(inner.get_args());
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_the_scratch_directory_has_the_last_word() {
        let protected = BTreeSet::from(["/Users/me/a \"b\") c".into(), "/opt/env".into()]);
        let scratch = Path::new("/opt/env/scratch");
        let command = wrap(&protected, scratch, &crate::platform::shell("make check"));
        let profile = "(version 1)\n\
            (allow default)\n\
            (deny file-write* (subpath (param \"PATH0\")))\n\
            (deny file-write* (subpath (param \"PATH1\")))\n\
            (allow file-write* (subpath (param \"PATH2\")))\n";
        assert_eq!(command.get_program(), "/usr/bin/sandbox-exec");
        assert_eq!(
            command.get_args().collect::<Vec<_>>(),
            [
                "-D",
                "PATH0=/Users/me/a \"b\") c",
                "-D",
                "PATH1=/opt/env",
                "-D",
                "PATH2=/opt/env/scratch",
                "-p",
                profile,
                "/bin/sh",
                "-c",
                "make check"
            ]
        );
    }
}
