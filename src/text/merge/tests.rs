//! Examples of each rule of the merge. Texts are given as `[before, after, now]`.

use super::{has_markers, undo};

/// How a merge ends, with the merged text if it has one.
#[derive(Debug, PartialEq)]
enum Outcome {
    Automatic(String),
    Proposal(String),
    Overlap,
}

fn outcome(path: &str, [before, after, now]: [&str; 3]) -> Outcome {
    let merge = undo(&path.into(), before.as_bytes(), after.as_bytes(), now.as_bytes());
    let text = String::from_utf8_lossy(&merge.with_proposals()).into_owned();
    let conflicts = merge.conflicts();
    if conflicts.is_empty() {
        Outcome::Automatic(text)
    } else if conflicts.iter().all(|conflict| conflict.proposal.is_some()) {
        Outcome::Proposal(text)
    } else {
        Outcome::Overlap
    }
}

#[track_caller]
fn automatic(path: &str, texts: [&str; 3], expected: &str) {
    assert_eq!(outcome(path, texts), Outcome::Automatic(expected.into()));
}

#[track_caller]
fn proposal(path: &str, texts: [&str; 3], expected: &str) {
    assert_eq!(outcome(path, texts), Outcome::Proposal(expected.into()));
}

#[track_caller]
fn overlap(path: &str, texts: [&str; 3]) {
    assert_eq!(outcome(path, texts), Outcome::Overlap);
}

#[track_caller]
fn needs_a_person(path: &str, texts: [&str; 3]) {
    let outcome = outcome(path, texts);
    assert!(!matches!(outcome, Outcome::Automatic(_)), "{outcome:?}");
}

#[test]
fn edits_to_neighbouring_lines_are_kept() {
    automatic("a.py", ["a = 1\nb = 1\n", "a = 2\nb = 1\n", "a = 2\nb = 3\n"], "a = 1\nb = 3\n");
    automatic("notes", ["one\n", "one\ntwo\n", "one\ntwo\nthree\n"], "one\nthree\n");
    automatic("a.py", ["f()\ng(1)\n", "g(1)\n", "g(2)\n"], "f()\ng(2)\n");
}

#[test]
fn a_block_added_after_a_like_one_stays_whole() {
    let test = |name: &str| format!("#[test]\nfn {name}() {{\n    run();\n}}\n");
    let file = |names: &[&str]| names.iter().map(|name| test(name)).collect::<Vec<_>>().join("\n");
    let texts = [file(&["a"]), file(&["a", "b"]), file(&["a", "b", "c"])];
    automatic("a.rs", texts.each_ref().map(String::as_str), &file(&["a", "c"]));
}

#[test]
fn a_guess_at_the_order_of_lines_is_a_proposal() {
    proposal("a.py", ["a\nold\nz\n", "a\nz\n", "a\nnew\nz\n"], "a\nold\nnew\nz\n");
}

#[test]
fn later_lines_that_lean_on_removed_ones_are_never_stranded() {
    let before = "def a():\n    pass\n";
    let after = "def a():\n    pass\ndef b():\n    one()\n";
    needs_a_person("a.py", [before, after, &format!("{after}    two()\n")]);
    needs_a_person("a.py", [before, after, &format!("{after}\n    two()\n")]);
    needs_a_person(
        "a.py",
        [
            "def z(): pass\n",
            "def b(): pass\ndef z(): pass\n",
            "@cache\ndef b(): pass\ndef z(): pass\n",
        ],
    );
    needs_a_person("a.js", ["a()\n", "a()\nfetch(x)\n", "a()\nfetch(x)\n  .then(y)\n"]);
    overlap(
        "a.js",
        ["a();\n", "a();\nif (x) {\n  b();\n}\n", "a();\nif (x) {\n  b();\n  c();\n}\n"],
    );
}

#[test]
fn edits_to_other_words_of_a_line_are_kept() {
    let call = |retries: u8, wait: u8| format!("get(url, retries={retries}, wait={wait})\n");
    automatic("a.py", [&call(1, 5), &call(3, 5), &call(3, 9)], &call(1, 9));
    overlap("a.py", [&call(1, 5), &call(3, 5), &call(4, 5)]);
    proposal("a.py", ["x = f(a)\n", "x = f(a + 1)\n", "x = f(b + 1)\n"], "x = f(b)\n");
    overlap("a.toml", ["v = \"1.2.0\"\n", "v = \"1.3.0\"\n", "v = \"1.3.1\"\n"]);
}

#[test]
fn edits_to_lines_that_the_change_added_overlap() {
    overlap("a.py", ["a\n", "a\nlimit = 1\n", "a\nlimit = 2\n"]);
    overlap("a.py", ["a\n", "a\nx = 'a b'\n", "a\nx = 'a  b'\n"]);
}

#[test]
fn edits_that_are_already_gone_need_nothing() {
    automatic("a.py", ["a\nb\nc\n", "a\nb\nnew\nc\n", "a\nc\n"], "a\nc\n");
    automatic("a.py", ["x = 1\nb\n", "x = 2\nb\n", "x = 1\nc\n"], "x = 1\nc\n");
    proposal("a.py", ["a\nx = 1\nc\n", "a\nx = 2\nc\n", "a\nc\n"], "a\nc\n");
}

#[test]
fn old_lines_return_at_the_new_indentation() {
    automatic(
        "a.py",
        ["a()\nif x:\n    old()\n", "a()\nnew()\n", "with lock:\n    a()\n    new()\n"],
        "with lock:\n    a()\n    if x:\n        old()\n",
    );
    automatic(
        "a.py",
        [
            "class A:\n  def a(s):\n    pass\n\n  def b(s):\n    x = '''\n  kept'''\n\n  def c(s):\n    pass\n",
            "class A:\n  def a(s):\n    pass\n\n  def c(s):\n    pass\n",
            "class A:\n    def a(s):\n        pass\n\n    def c(s):\n        later()\n",
        ],
        "class A:\n    def a(s):\n        pass\n\n    def b(s):\n        x = '''\n  kept'''\n\n    def c(s):\n        later()\n",
    );
}

#[test]
fn later_lines_follow_a_block_out_of_its_wrapper() {
    automatic(
        "a.py",
        [
            "a()\nb()\n",
            "with lock:\n    a()\n    b()\n",
            "with lock:\n    a()\n    new()\n    b()\n",
        ],
        "a()\nnew()\nb()\n",
    );
}

#[test]
fn reformatting_never_blocks() {
    automatic(
        "a.js",
        [
            "let a='x'\nlet z=1\n",
            "let a='x'\nrun(a,y=>y,'z')\nlet z=1\n",
            "let a = \"x\";\nrun(\n  a,\n  (y) => y,\n  \"z\",\n);\nlet z = 2;\n",
        ],
        "let a = \"x\";\nlet z = 2;\n",
    );
    automatic(
        "a.py",
        [
            "x = a + b\nz = 1\n",
            "x = a + b + c\nz = 1\n",
            "x = (\n    a\n    + b\n    + c\n)\nz = 2\n",
        ],
        "x = a + b\nz = 2\n",
    );
    automatic(
        "a.js",
        ["go(a)\n  .then(b)\nz=1\n", "go(a)\nz=1\n", "go(a);\nz = 1;\nlater();\n"],
        "go(a)\n  .then(b)\nz = 1;\nlater();\n",
    );
}

#[test]
fn moved_lines_are_followed() {
    let function = |name: &str, value: u8| {
        format!("def {name}():\n    {name}_limit = {value}\n    return {name}_limit\n\n")
    };
    let rest = function("second", 0) + &function("third", 0);
    let old = function("first", 1);
    let new = function("first", 2);
    let moved = format!("{rest}{new}");
    automatic(
        "a.py",
        [&format!("{old}{rest}"), &format!("{new}{rest}"), &moved],
        &format!("{rest}{old}"),
    );
    automatic(
        "a.py",
        [
            "import os\nimport sys\n",
            "import os\nimport sys\nimport json\n",
            "import json\nimport os\nimport sys\n",
        ],
        "import os\nimport sys\n",
    );
}

#[test]
fn one_of_several_identical_blocks_is_never_guessed() {
    let block = |value: u8| format!("start()\nset({value})\nstop()\n");
    let file = |values: &[u8]| values.iter().map(|&value| block(value)).collect::<String>();
    automatic("a.py", [&file(&[1, 1, 1]), &file(&[1, 2, 1]), &file(&[1, 2, 3])], &file(&[1, 1, 3]));
    needs_a_person("a.py", [&file(&[1, 2]), &file(&[2, 2]), &file(&[2])]);
    needs_a_person("a.py", [&file(&[1, 2]), &file(&[2, 2]), &file(&[2, 2, 2])]);
    needs_a_person("a.py", [&file(&[1]), &file(&[1, 1]), &file(&[3, 1])]);
}

#[test]
fn a_result_that_would_not_parse_is_never_automatic() {
    overlap("a.py", ["if a:\n\n    pass\n", "if a:\n    b\n\n    pass\n", "if a:\n    b\n\nc\n"]);
}

#[test]
fn line_ends_marks_and_odd_bytes_survive() {
    automatic("a", ["a\r\nb\nc", "A\r\nb\nc", "A\r\nB\nc"], "a\r\nB\nc");
    automatic("a", ["a\nb\n", "a\n", "x\r\na\r\n"], "x\r\na\r\nb\r\n");
    automatic("a", ["a", "a\nb", "a\nb\nc"], "a\nc");
    automatic("a", ["a\nb\nc", "a\nb\nc\n", "x\nb\nc\n"], "x\nb\nc");
    automatic("a", ["a\nb\n", "A\nb\n", "\u{feff}A\nB\n"], "\u{feff}a\nB\n");
    let merge = undo(&"a.py".into(), b"\xe9\n\xff\n", b"\xe8\n\xff\n", b"\xe8\n\xfe\n");
    assert_eq!(merge.without_proposals(), b"\xe9\n\xfe\n");
}

#[test]
fn blocked_hunks_stay_and_free_ones_go() {
    let merge = undo(&"a".into(), b"a\n-\nb\n", b"A\n-\nB\n", b"A\n-\nlater\n");
    assert_eq!(merge.without_proposals(), b"a\n-\nlater\n");
    assert_eq!(merge.conflicts()[0].now, 2..3);
    let marked = merge.with_markers();
    let expected = "a\n-\n<<<<<<< now\nlater\n||||||| as the change left it\nB\n=======\nb\n>>>>>>> before the change\n";
    assert_eq!(String::from_utf8_lossy(&marked), expected);
    assert!(has_markers(&marked) && !has_markers(b"a\n"));
}

#[test]
fn a_later_line_that_already_restores_the_old_words_is_not_doubled() {
    let texts =
        ["flag(old_name, x)\n", "flag(name, x)\n", "flag(name, x)\nflag(old_name, DEPRECATED)\n"];
    needs_a_person("a.py", texts);
}

#[test]
fn a_later_heading_is_not_left_without_its_lines() {
    needs_a_person("notes", ["a\n\nz\n", "a\none\ntwo\n\nz\n", "a\n\nNumbers\none\ntwo\n\nz\n"]);
}

#[test]
fn a_string_written_as_several_is_reformatted_like_any_other() {
    automatic(
        "a.py",
        [
            "if a:\n    fail('one '\n         'two')\nz = 1\n",
            "if a:\n    fail(\n        'uno'\n        ' dos'\n    )\nz = 1\n",
            "if a:\n  fail(\n    \"uno\"\n    \" dos\"\n  )\nz = 2\n",
        ],
        "if a:\n  fail('one '\n       'two')\nz = 2\n",
    );
}

#[test]
fn edits_to_the_second_part_of_a_string_overlap() {
    let call = |part: &str| format!("fail(\n    'one '\n    '{part}'\n)\n");
    overlap("a.py", [&call("two"), &call("dos"), &call("zwei")]);
}
