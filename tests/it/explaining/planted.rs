//! Sixty secrets in sixty forms, which were written without sight of the rules.

use serde::Deserialize;

use super::model::WithModel;
use super::turn;
use crate::support::Project;

#[derive(Deserialize)]
struct Fixture {
    planted: Vec<Planted>,
}

#[derive(Deserialize)]
struct Planted {
    form: String,
    place: String,
    value: Vec<String>,
    earlier: Option<String>,
    text: String,
}

impl Planted {
    /// Records one turn with the secret in it. Nothing else there tells that it is one.
    fn record(&self) -> Project {
        let text = self.text.replace("<<>>", &self.value.concat());
        let earlier = self.earlier.as_ref().map(|value| self.text.replace("<<>>", value));
        let project = match &earlier {
            Some(earlier) => Project::unwatched(&[(&self.place, earlier)]),
            None => Project::unwatched(&[]),
        };
        let (prompt, reply, file) = match self.place.as_str() {
            "prompt" => (text.as_str(), "Done.", ("app.py", "pass\n")),
            "reply" => ("Set it up", text.as_str(), ("app.py", "pass\n")),
            path => ("Set it up", "Done.", (path, text.as_str())),
        };
        turn(&project, "aider", prompt, reply, || project.write(file.0, file.1));
        project
    }

    /// Whether any six characters in a row of the secret show, but for those that its frame has.
    fn shows_in(&self, output: &str) -> bool {
        // Markdown and JSON put backslashes before some characters.
        let output = output.replace('\\', "");
        let secret = self.value.concat();
        let frame = format!("{} {}", self.text, self.place);
        let mut parts = (6..=secret.len()).map(|end| &secret[end - 6..end]);
        parts.any(|part| output.contains(part) && !frame.contains(part))
    }
}

#[test]
fn no_planted_secret_is_in_the_request_the_export_or_the_context() {
    let fixture: Fixture =
        toml::from_str(include_str!("../../fixtures/planted-secrets.toml")).unwrap();
    assert_eq!(fixture.planted.len(), 60);
    let mut leaks = Vec::new();
    for planted in &fixture.planted {
        let project = planted.record();
        let model = WithModel::working(&project, "openai");
        let export = project.ok("export");
        let context = project.ok("context");
        model.run("summarize 1").ok();
        let request = model.server.requests()[0].json()["input"].to_string();
        if [&request, &export, &context].into_iter().any(|output| planted.shows_in(output)) {
            leaks.push(&planted.form);
        } else {
            // The secret went because it was masked, and not because its file was left out.
            assert!(
                request.contains("[redacted]") && export.contains("[redacted]"),
                "{}",
                planted.form
            );
        }
    }
    assert!(leaks.is_empty(), "{} of 60 masked, but not {leaks:#?}", 60 - leaks.len());
}
