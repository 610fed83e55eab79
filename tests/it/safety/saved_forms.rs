//! Files as people really save them work like clean ones, or get a message that names the cause.

use std::fs;

use crate::support::Project;

/// A text as editors and shells write it. The last is UTF-16.
fn forms(text: &str) -> Vec<Vec<u8>> {
    let texts = [
        text.to_owned(),
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.trim_end().to_owned(),
        text.replace('é', "e\u{301}"),
    ];
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(String::into_bytes).chain([wide]).collect()
}

fn with_secrets(name: &str, bytes: &[u8]) -> Project {
    let project = Project::bare();
    for name in ["café", "kept", "secret"] {
        project.write(name, "x");
    }
    project.write(name, bytes);
    project
}

#[test]
fn an_ignore_file_hides_the_same_files() {
    for form in forms("café\nsecret\n") {
        let project = with_secrets(".gitignore", &form);
        project.ok("init");
        assert_eq!(project.recorded_paths(), [".gitignore", "kept"], "{form:?}");
    }
}

#[test]
fn the_config_is_obeyed_or_refused_by_name() {
    let mut forms = forms("{\n  \"exclude\": [\"café\", \"secret\"]\n}\n");
    let wide = forms.pop().unwrap();
    forms.push(r#"{"exclude": ["café", "secret"],} // Mine"#.into());
    forms.push(r#"{"exlude": ["café", "secret"]}"#.into());
    for form in forms {
        let project = with_secrets(".whydid/config.json", &form);
        project.ok("init");
        assert_eq!(project.recorded_paths(), ["kept"], "{form:?}");
    }
    for (form, cause) in [(&wide[..], "utf-8"), (br#"{"max_file_mib": 5000}"#, "at most 4096")] {
        with_secrets(".whydid/config.json", form).run("init").fails(1, cause);
    }
}

#[test]
fn a_source_file_comes_back_byte_for_byte() {
    let project = Project::with(&[]);
    for form in forms("name = \"café\"\nsize = 1\n").into_iter().chain([Vec::new()]) {
        project.write("a.py", &form);
        project.checkpoint();
        project.write("a.py", [&form[..], b"more"].concat());
        project.ok("undo --yes");
        assert_eq!(fs::read(project.path("a.py")).unwrap(), form);
    }
}
