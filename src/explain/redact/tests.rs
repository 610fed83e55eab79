use super::*;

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
    let (begin, end) = ("-----BEGIN EC PRIVATE KEY-----", "-----END EC PRIVATE KEY-----");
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
    assert!(![".env.example", "src/env.rs", "keys.rs"].into_iter().any(is_secret));
}
