use super::same_but_for_format;

#[expect(clippy::fn_params_excessive_bools)]
fn check(expected: bool, cases: &[(&str, &str, &str)]) {
    for (path, a, b) in cases {
        let same = same_but_for_format(&(*path).into(), a.as_bytes(), b.as_bytes());
        assert_eq!(same, expected, "{path}: {a:?} and {b:?}");
    }
}

#[test]
fn what_formatters_change_is_format() {
    check(
        true,
        &[
            (
                "a.py",
                "if (a):b=u'x';c(1,2)\n",
                "if a:\n    b = \"x\"\n    c(\n        1,\n        2,\n    )\n",
            ),
            ("a.py", "x = a + \\\n  b #c\n", "x = (\n    a\n    + b\n)  # c\n"),
            ("a.py", "def f():\n  ''' Doc\n  '''\n", "def f():\n    \"\"\"Doc\"\"\"\n"),
            ("a.py", "f('a'\n  f'{b+1}')\n", "f(f\"a{b + 1}\")\n"),
            ("a.py", "from a import b\n", "from a import (\n    b,\n)\n"),
            (
                "a.js",
                "f(x=>a&&b||c,{'k':.50},new A)",
                "f((x) => (a && b) || c, { k: 0.5 }, new A());\n",
            ),
            (
                "a.ts",
                "type T={a:1,b?:'x'|'y'}",
                "type T = {\n  a: 1;\n  b?:\n    | \"x\"\n    | \"y\";\n};\n",
            ),
            ("a.rs", "// one two\nf(a,b);\n", "// one\n// two\nf(\n    a,\n    b,\n);\n"),
            ("a.css", "a{color:#FFF;margin:.5em}", "a {\n  color: #fff;\n  margin: 0.5em;\n}\n"),
            ("a.yml", "k:\n- 'a'\n- [ b,c ]\n", "k:\n  - \"a\"\n  - [b, c]\n"),
            ("a.md", "* *one* two\n", "- _one_\n  two\n"),
            ("notes", "a \r\n\tb\r\n", "\u{feff}a\n\n  b"),
        ],
    );
}

#[test]
fn what_changes_meaning_is_not_format() {
    check(
        false,
        &[
            ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n"),
            ("a.py", "x = 'a b'\n", "x = 'a  b'\n"),
            ("a.py", "x = '''\n a\n'''\n", "x = '''\n  a\n'''\n"),
            ("a.py", "x = '{a}'\n", "x = f'{a}'\n"),
            ("a.py", "x = '\\n'\n", "x = r'\\n'\n"),
            ("a.py", "x = (a,)\n", "x = (a)\n"),
            ("a.py", "f((a, b))\n", "f(a, b)\n"),
            ("a.py", "x = 1.0\n", "x = 1\n"),
            ("a.py", "x = not (a or b)\n", "x = not a or b\n"),
            ("a.py", "run()\n", "# run()\n"),
            ("a.js", "x = (a + b) * c", "x = a + b * c"),
            ("a.js", "x = a - (b - c)", "x = a - b - c"),
            ("a.js", "x = (await a).b", "x = await a.b"),
            ("a.js", "f(() => ({}))", "f(() => {})"),
            ("a.js", "return\nx", "return x"),
            ("a.rs", "{ x }", "{ x; }"),
            ("a.rs", "f('a')", "f(\"a\")"),
            ("a.css", "a .b {}", "a.b {}"),
            ("a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
            ("a.yml", "v: 3.10\n", "v: 3.1\n"),
            ("a.yml", "v: 'no'\n", "v: no\n"),
            ("a.sh", "a=b\n", "a = b\n"),
            ("a.tsv", "a\t\n", "a\n"),
        ],
    );
}
