//! Tests of redaction as a whole: what is masked, and what stays readable.

use super::{Excerpt, KnownSecrets, Redactor, TextKind, is_secret_file};
use crate::model::{MASK, ProjectPath};

fn redact(text: &str) -> String {
    Redactor::new(&KnownSecrets::default()).unwrap().redact(text)
}

#[test]
fn a_value_is_masked_by_the_words_around_it() {
    let cases = [
        ("DB_PASSWORD=§", "swordfish"),
        ("db_password = \"§\"", "two words"),
        ("smtp.pass: '§'", "swordfish"),
        ("export API_TOKEN=§ # staging", "abcdefgh"),
        ("password: §\nuser: me", "swordfish"),
        ("  POSTGRES_PASSWORD: §\r\n", "swordfish"),
        (r#"{"client_secret": "§", "id": 1}"#, "Zq8vLm2x"),
        (r#""{\"password\":\"§\"}""#, "open sesame"),
        ("const apiKey: string = '§';", "a1b2c3d4e5"),
        ("const API_KEY: &str = \"§\";", "abcdef"),
        ("SECRET_KEY = '§'", "django-insecure-$(x)!^"),
        ("secret_key_base: §", "0a1b2c3d4e5f"),
        ("config['password'] = \"§\"", "pässwörd"),
        ("aws_secret_access_key = §", "wJa1rXUtnFEMI/K7MDENG/bPxRfiCY"),
        ("the password is §.", "hunter22"),
        ("use the API key § for now", "9f8e7d6c5b4a39281706"),
        ("login --password § --user me", "hunter22"),
        ("postgres://app:§@db.internal/app", "p@ss:w0rd"),
        ("redis://:§@cache", "ab/cd+ef"),
        ("curl -s -u admin:§ https://example.com", "swordfish"),
        ("Authorization: Basic §", "YWRtaW46eA=="),
        ("Server=x;Pwd=§", "Sw0rdfish"),
        ("<password>§</password>", "swordfish"),
        ("line one\\n§", concat!("ghp", "_0123456789abcdefghijklmnop")),
    ];
    for (frame, secret) in cases {
        assert_eq!(redact(&frame.replace('§', secret)), frame.replace('§', MASK));
    }
}

/// Redacts a text as a prompt or a reply, or as the file whose path `place` is.
fn redact_in(place: &str, text: &str) -> String {
    let kind = match place {
        "prompt" | "reply" => TextKind::Prose,
        path => TextKind::of(&ProjectPath::from(path)),
    };
    let redactor = Redactor::new(&KnownSecrets::default()).unwrap();
    redactor.redact_excerpt(&Excerpt::whole(text.as_bytes(), kind))
}

const FORMS: &str = include_str!("../../../tests/fixtures/secret-forms.txt");

/// Returns each row of the fixture as a place and a text, in which `§` stands for the secret.
fn forms(listed: &str) -> impl Iterator<Item = (&str, String)> {
    let rows = listed.lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| row.split_once('|'))
        .map(|(place, form)| (place, form.replace("\\n", "\n")))
}

#[test]
fn each_form_hides_secrets_of_every_shape_with_either_line_end() {
    let (strong_forms, _) = FORMS.split_once("# In these").unwrap();
    let cases = [
        (strong_forms, "swordfish"),
        (strong_forms, "my-dev-secret"),
        (FORMS, "Tr0ub4dor99"),
        (FORMS, "kQzXwPlmNbVcRtYu"),
        (FORMS, "9f8e7d6c5b4a39281706f5e4"),
    ];
    let mut leaks = Vec::new();
    for (listed, secret) in cases {
        assert!(forms(listed).count() > 190);
        for (place, form) in forms(listed) {
            for line_end in ["\n", "\r\n"] {
                let text = format!("{form}\n").replace('§', secret).replace('\n', line_end);
                let redacted = redact_in(place, &text);
                if redacted.contains(&secret[..6]) || redacted.contains(&secret[secret.len() - 8..])
                {
                    leaks.push(redacted);
                }
            }
        }
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn any_text_keeps_its_number_of_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let forms: Vec<_> = forms(FORMS).collect();
    let extras =
        ["§", "\n", "\r", "\\", "'", "\"", "|", "\n---", "INSERT INTO t (pw) VALUES ('", "密"];
    for _ in 0..3000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..4) {
            let form = &forms[random.usize(..forms.len())].1;
            text += &form[..form.floor_char_boundary(random.usize(..=form.len() + 8))];
            text += extras[random.usize(..extras.len())];
        }
        let text = text.replace('§', "Tr0ub4dor99");
        let redacted = redact_in(forms[random.usize(..forms.len())].0, &text);
        assert_eq!(redacted.matches('\n').count(), text.matches('\n').count(), "{text:?}");
    }
}

#[test]
fn files_that_only_speak_of_secrets_stay_readable() {
    for (place, text) in [
        ("a.ts", "const user = { password: input, token: session.token };"),
        ("a.py", "password = getpass(\"Password: \")\nsecret = get_secret(\"billing\")"),
        ("a.py", "client.get(url, HTTP_X_API_KEY=api_key)"),
        ("a.py", "print(\"Password: \", shown, \"is set\")"),
        ("a.py", "FIELDS = [\"username\", \"password\", \"email\"]"),
        ("a.py", "PASSWORD_HASHER = \"pbkdf2_sha256\""),
        ("a.tsx", "<input type=\"password\" className=\"mt-4 text-gray-500\" />"),
        ("a.js", "const errors = { password: \"Your password is too short.\" };"),
        ("a.yml", "password: ${{ secrets.DB_PASSWORD }}\nsecretName: site-tls-1"),
        (
            "a.yml",
            "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {}\n- name: MODE\n  value: fast",
        ),
        ("a.yml", "kind: ConfigMap\ndata:\n  mode: fast\n---\nkind: Secret\ntype: Opaque"),
        ("a.yml", "POSTGRES_PASSWORD_FILE: /run/secrets/db"),
        ("a.go", "Password: r.FormValue(\"feed_password\"),"),
        ("a.java", "String secret = config.getString(\"jwt.signing\");"),
        ("a.tf", "password = var.db_password"),
        ("a.sh", "docker run -p 8080:80 app && mysql -u root -p shop && mkdir -p build"),
        ("locales/de.json", "{\"password\": \"Passwort\"}"),
        (
            "package-lock.json",
            "\"js-tokens\": \"^4.0.0\", \"integrity\": \"sha512-RdJUflcE3cUzKiMqQgsCu06FPu9Ud==\"",
        ),
        (
            "reply",
            "The password is now hashed with `argon2id`, and the token is stored in `auth.py`.",
        ),
        (
            "reply",
            "All tests pass. The token is valid. Pass `--verbose` to see the password reset.",
        ),
    ] {
        assert_eq!(redact_in(place, text), text);
    }
}

#[test]
fn code_that_only_handles_secrets_stays_readable() {
    for text in [
        "let token = lexer.next_token();",
        "password: String,",
        "def login(user, password=None, token: str = ''):",
        "connect(password=password)",
        "api_key = os.environ[\"API_KEY\"]",
        "API_KEY=${API_KEY}",
        "max_tokens = 10000000",
        "sort_key = \"created_at\"",
        "https://example.com:8080/users/@me",
        "Fix the password reset page and the token refresh",
        "task-runner-with-a-long-name and risk_test_coverage_report",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn a_private_key_is_masked_line_for_line_even_when_cut_off() {
    let begin = "-----BEGIN EC PRIVATE KEY-----";
    let end = "-----END EC PRIVATE KEY-----";
    let body = "MHcCAQEEIBnotARealKey\r\nAwEHoUQDQgAEnotReal==";
    let whole = redact(&format!("{begin}\n{body}\n{end}\nafter"));
    assert_eq!(whole, format!("{begin}\n{MASK}\n{MASK}\n{end}\nafter"));
    assert_eq!(redact(&format!("{begin}\n{body}\nWhy?")), format!("{begin}\n{MASK}\n{MASK}\nWhy?"));
}

#[test]
fn env_values_are_masked_anywhere_unless_they_are_plain_settings() {
    let mut known = KnownSecrets::default();
    known.add_env_file(
        b"MODE=production\r\nPORT=3000\nexport HOOK=\"two Words\" # c\nDB_PASS=otter\nX=a-b-c-d-e # c",
    );
    let redacted =
        Redactor::new(&known).unwrap().redact("production 3000 two Words otter a-b-c-d-e");
    assert_eq!(redacted, format!("production 3000 {MASK} {MASK} {MASK}"));
}

#[test]
fn files_of_secrets_are_told_from_their_templates() {
    let is_secret = |path| is_secret_file(&ProjectPath::from(path));
    assert!([".env", "api/.env.local", "prod.ENV", "tls/site.key"].into_iter().all(is_secret));
    assert!(["db_password.txt", ".vault-token", "deploy/secrets/db"].into_iter().all(is_secret));
    assert!(
        ![".env.example", "src/env.rs", "keys.rs", "password.py", "LICENSE"]
            .into_iter()
            .any(is_secret)
    );
}
