//! Secrets that can be told by their shape or by the words around them.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

/// Tokens that their issuers mark with a prefix.
const TOKENS: &[&str] = &[
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{8,}",
    r"sk-[A-Za-z0-9]{20,}[\w-]*",
    r"[sr]k_(?:live|test)_\w{10,}",
    r"whsec_[\w+/=]{16,}",
    r"gh[pousr]_\w{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|ptt|rt|dt)-[\w.-]{16,}",
    r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    r"(?:npm|hf|gsk|r8|ntn|lin_api|sbp|dckr_pat|shp(?:at|ss|ca|pa)|do[por]_v1)_[A-Za-z0-9]{24,}[\w-]*",
    r"(?:xai|pplx|key)-[A-Za-z0-9]{32,}",
    r"pypi-[\w-]{32,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"(?:SK|dapi)[0-9a-f]{32}",
    r"hv[sbr]\.[\w-]{20,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    r"[0-9]{8,10}:AA[\w-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*",
];

/// The group of each is the secret.
const SETTINGS: &[&str] = &[
    // A password may itself hold an `@`, so this runs to the last one before the host.
    r#"://[^\s:/@"'<>]*:([^\s/"'<>]+|[^\s@"'<>0-9][^\s@"'<>]*)@[\w\[$]"#,
    r"://([A-Za-z0-9_-]{20,})@",
    r"hooks\.slack\.com/(?:services|workflows)/([\w/]+)",
    r"discord(?:app)?\.com/api/webhooks/([\w/-]+)",
    r#"(?i)authorization\\?["']?\]?\s*[:=,]\s*\\?["'`]?(?:bearer|basic|token) +([\w.~+/=-]{6,})"#,
    r"\b[Bb]earer +([\w.~+/=-]{20,})",
    r#"\bcurl\b[^\n]*? (?:-u|--user) *["']?[^\s:]+:([^\s"']+)"#,
    r#"\bmysql\w* [^\n]*?-p["']?([^\s"'-][^\s"']{3,})"#,
    r"[?&](?:sig|signature|X-Amz-Signature|key)=([\w%+/=-]{16,})",
    r"(?i)<\w*(?:password|secret|token|apikey)>([^<\s$]{4,})</",
];

const SECRET_WORD: &str = r"(?:pass(?:word|wd|phrase)|[_.-]pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|_auth|(?:api|access|account|private|secret|signing|encryption|license|master|auth|app)[ _.-]?key|_key)";

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is a tested constant")
}

// An escaped line end, as in a JSON string, ends a word too.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"(?:\b|_|\\[nrt])({})", TOKENS.join("|"))));
static SETTING: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SETTINGS.iter().map(|pattern| compile(pattern)).collect());
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| compile(&format!("(?i){SECRET_WORD}")));
/// What follows a secret's name: the rest of the name, a type, a separator and the value.
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x) ^ (?i:[_.-]?(?:key|base|value|id|prod|dev|live|test|[0-9]+))* (?:\\?["'])? \]?
        (?: :\ *&?(?:'static\ )?\w+\ )?
        (?<separator> [\ \t]*(?:=>|:=|===?|[:=])[\ \t]* | \ (?:is|to):?\  | \  )
        (?: [bru]?\\?"(?<double>(?:[^"\\\n]|\\[^"\n])*) | [bru]?'(?<single>[^'\n]*)
          | `(?<tick>[^`\n]*) | (?<bare>[^\s"'`]+) )"#,
    )
});
static KEY_EDGE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"-{4,5} ?(BEGIN|END)[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)? ?-{4,5}"));
static KEY_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"^(?:(?:[\s"',+\\]|\\[rn]|[A-Z][\w-]+: [^\n]*)*[A-Za-z0-9+/=]{16,})+"#)
});

pub(super) fn find(text: &[u8], found: &mut Vec<Range<usize>>) {
    for pattern in SETTING.iter().chain([&*TOKEN]).filter(|pattern| pattern.is_match(text)) {
        let secrets = pattern.captures_iter(text).filter_map(|groups| groups.get(1));
        found.extend(secrets.filter(|m| !is_reference(m.as_bytes())).map(|m| m.range()));
    }
    let mut next = 0;
    for name in SECRET_NAME.find_iter(text) {
        // Looking inside a value again would make one long line cost its square.
        if name.start() >= next
            && let Some(value) = assigned(text, name.range(), &mut next)
        {
            found.push(value);
        }
    }
    found.extend(private_keys(text));
}

pub(super) fn is_secret_name(name: &[u8]) -> bool {
    SECRET_NAME.is_match(name)
}

/// The bodies of the private keys in `text`, even of one that is cut off.
pub(super) fn private_keys(text: &[u8]) -> Vec<Range<usize>> {
    if !text.contains_str("PRIVATE KEY") {
        return Vec::new();
    }
    let edges: Vec<_> = KEY_EDGE.find_iter(text).collect();
    let is_start = |edge: &regex::bytes::Match| edge.as_bytes().contains_str("BEGIN");
    let body = |(index, start): (usize, &regex::bytes::Match)| match edges.get(index + 1) {
        Some(end) if !is_start(end) => Some(start.end()..end.start()),
        _ => Some(start.end()..start.end() + KEY_TEXT.find(&text[start.end()..])?.end()),
    };
    edges.iter().enumerate().filter(|(_, edge)| is_start(edge)).filter_map(body).collect()
}

/// The literal value given to the name that ends with `word`. Code that only passes a secret
/// along, such as `token = read_token()`, is left readable.
fn assigned(text: &[u8], word: Range<usize>, next: &mut usize) -> Option<Range<usize>> {
    const LONG_VALUE: usize = 200;
    let groups = ASSIGNED.captures(&text[word.end..])?;
    let quoted = ["double", "single", "tick"].into_iter().find_map(|name| groups.name(name));
    let found = quoted.or(groups.name("bare"))?;
    let start = word.end + found.start();
    if found.len() > LONG_VALUE {
        *next = start + found.len() - LONG_VALUE;
    }
    let (name, separator) = (&text[word.clone()], &groups["separator"]);
    let is_prose = !separator.contains(&b'=') && separator.trim() != b":";
    let is_password = name.to_ascii_lowercase().contains_str("pass");
    let is_variable = !name.iter().any(u8::is_ascii_lowercase);
    let is_any_key = name == b"_key" || name == b"_Key";
    let mut value = found.as_bytes();
    if quoted.is_none() {
        value = value.trim_end_with(|c| matches!(c, ',' | ';' | '.' | ')' | '}' | ']' | '\\'));
    }
    let looks_random = value.iter().any(u8::is_ascii_digit)
        && value.len() >= if is_password { 6 } else { 8 }
        && !value.contains(&b' ');
    let is_secret = match quoted {
        _ if value.len() < 4 || is_reference(value) => false,
        Some(_) if is_any_key => looks_random && value.len() >= 16,
        Some(_) if separator == b" " => looks_random,
        Some(_) => is_password || is_variable || looks_random || value.len() >= 12,
        None if is_variable && separator == b"=" => true,
        None if value.find_byteset("([<").is_some() || value.contains_str("::") => false,
        None if is_any_key || is_prose && !is_password => looks_random && value.len() >= 16,
        None if is_prose => looks_random,
        None => {
            let rest = &text[start + value.len()..];
            let ends_line = matches!(rest.first(), None | Some(b'\r' | b'\n'));
            let is_setting = separator == b"=" || separator.trim() == b":" && ends_line;
            looks_random || (is_password || is_variable) && is_setting && !is_code_word(value)
        }
    };
    is_secret.then_some(start..start + value.len())
}

/// A placeholder or a variable, which stands for a secret without being one.
fn is_reference(value: &[u8]) -> bool {
    let is_shell_name = |name: &[u8]| name.iter().all(|b| b.is_ascii_uppercase() || *b == b'_');
    ["${", "$(", "{{", "<", "%(", super::MASK].iter().any(|start| value.starts_with_str(start))
        || value.strip_prefix(b"$").is_some_and(is_shell_name)
        || value.starts_with(b"{") && value.ends_with(b"}")
}

fn is_code_word(value: &[u8]) -> bool {
    let word = value.to_ascii_lowercase();
    let types = ["string", "&str", "bytes", "none", "null", "true", "false", "bool", "boolean"];
    types.iter().any(|name| name.as_bytes() == word)
        || word.ends_with(b"password") && word.iter().all(|b| !b.is_ascii_digit())
        || word.starts_with(b"process.env")
}
