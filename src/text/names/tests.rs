use std::convert::Infallible;

use super::*;

/// A path, then the file before the change, now, and after the undo. `-` is a deleted file.
type File<'a> = (&'a str, &'a str, &'a str, &'a str);

fn found(files: &[File]) -> Vec<String> {
    let source = |&(path, then, now, result): &File| SourceFile {
        path: path.into(),
        then: then.into(),
        now: now.into(),
        result: (result != "-").then(|| result.into()),
    };
    let (later, written) =
        files.iter().map(source).partition(|f| f.result.as_ref() == Some(&f.now));
    let (later, written): (Vec<_>, Vec<_>) = (later, written);
    let Ok(found) = dangling_names(&written, || Ok::<_, Infallible>(later));
    found.iter().map(|found| format!("{} {}:{}", found.name, found.path, found.line)).collect()
}

/// The change added `added`, and later work appended `later`.
fn in_one_file(path: &str, added: &str, later: &str) -> Vec<String> {
    found(&[(path, "", &format!("{added}\n{later}\n"), &format!("{later}\n"))])
}

#[test]
fn a_declaration_or_import_that_later_code_uses_is_named() {
    for (path, added, later) in [
        ("a.py", "def retry(): pass", "retry()"),
        ("a.py", "from net import get as retry", "print(f'{retry}')"),
        ("a.py", "class A:\n    def retry(self): pass", "a.retry()"),
        ("a.js", "const { retry } = require('net')", "retry()"),
        ("a.ts", "import { retry } from 'net';", "export const x = () => retry(1);"),
        ("a.ts", "interface retry {}", "let x: retry;"),
        ("a.rs", "use net::{get, retry};", "fn f() { retry() }"),
        ("a.rs", "struct A { retry: u8 }", "fn f(a: B) { a.retry }"),
        ("a.go", "import \"net/retry\"", "func f() { retry.Do() }"),
        ("a.go", "import \"net/retry/v4\"", "func f() { retry.Do() }"),
        ("a.go", "func retry() {}", "func f() { retry() }"),
    ] {
        assert_eq!(in_one_file(path, added, later), [format!("retry {path}:1")], "{added}");
    }
}

#[test]
fn comments_strings_and_other_declarations_are_no_reason_to_warn() {
    for (path, added, later) in [
        ("a.py", "def retry(): pass", "x = 'retry'  # retry"),
        ("a.py", "def retry(): pass", "def f(retry): return retry"),
        ("a.py", "retry = 1", "f(retry=2)"),
        ("a.js", "let retry", "f({ retry: 1 }, (retry) => retry)"),
        ("a.rs", "fn retry() {}", "fn f(retry: u8) { let x = |retry| retry; retry }"),
        ("a.go", "var retry int", "func f() { _, retry := g(); h(retry) }"),
    ] {
        assert_eq!(in_one_file(path, added, later), [""; 0], "{later}");
    }
}

#[test]
fn a_local_of_another_function_is_no_substitute() {
    let file = |body: &str| format!("def f():\n    n = 0\ndef g():\n{body}");
    let (now, result) = (file("    n = 1\n    use(n)\n"), file("    use(n)\n"));
    assert_eq!(found(&[("a.py", &file("    pass\n"), &now, &result)]), ["n a.py:4"]);
}

#[test]
fn uses_in_other_files_are_found() {
    let user = |path, text| (path, "", text, text);
    let python =
        [("net.py", "", "def retry(): pass\n", ""), user("app.py", "from net import retry\n")];
    assert_eq!(found(&python), ["retry app.py:1"]);
    let script = [
        ("lib/net.ts", "", "export default 1\n", "-"),
        user("app.ts", "import n from './lib/net.js'\n"),
    ];
    assert_eq!(found(&script), ["lib/net.ts app.ts:1"]);
    let call = "func f() { retry() }\n";
    let go = [("p/a.go", "", "func retry() {}\n", "-"), user("p/b.go", call), user("q/c.go", call)];
    assert_eq!(found(&go), ["retry p/b.go:1"]);
}

#[test]
fn restored_code_may_need_what_later_work_removed() {
    assert_eq!(found(&[("a.py", "import os\nos.sync()\n", "", "os.sync()\n")]), ["os a.py:1"]);
}

#[test]
fn undoing_a_missing_import_brings_its_fault_back_unless_the_name_is_built_in() {
    let undo = |name: &str| {
        let used = format!("{name}(1)\n");
        found(&[("a.py", &used, &format!("from io import {name}\n{used}"), &used)])
    };
    assert_eq!((undo("sync"), undo("open")), (vec!["sync a.py:1".into()], vec![]));
}
