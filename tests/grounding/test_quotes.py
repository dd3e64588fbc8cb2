import pytest

from tests.grounding.scene import ground, lines, numbered

CART = '''\
def total(items, fee):
    """Adds up the items, as in:

    total = add_up(items)
    """
    retry_count = 0
    count = 0
    if not allowed:
        raise Denied("no access, sorry")
    # Fees are rounded once at the end, because
    # rounding each one loses cents.
    # audit = record(items)
    total += fee  # in cents
    result = submit(
        items,
        timeout=30,
    )
    pair = (fee,)
    rows = query("""
        SELECT id, name
        FROM users WHERE id = 1
    """)
    half = count // 2
    link = "http://example.com/a"
    return result
'''


@pytest.mark.parametrize(
    ("quote", "expected"),
    [
        ("count = 0", (7, 7)),
        ("count=0", (7, 7)),
        ("count\xa0=\xa00\r\n", (7, 7)),
        ("result = submit(items, timeout=30)", (14, 17)),
        ('raise Denied(\n    "no access, sorry",\n)', (9, 9)),
        ("submit(items,", (14, 15)),
        ("SELECT id, name FROM users", (20, 21)),
        ('Denied("no access', (9, 9)),
        ('Denied("no ... sorry")', (9, 9)),
        ("```python\ntotal += fee\n```", (13, 13)),
        ("`total += fee`", (13, 13)),
        ("41 | total += fee", (13, 13)),
        ("     6→    retry_count = 0\n     7→    count = 0", (6, 7)),
        ("cart.py:13: total += fee", (13, 13)),
        ("L13: total += fee", (13, 13)),
        ("13 +    total += fee", (13, 13)),
        ("@@ -1,2 +1,3 @@ def total\n     retry_count = 0\n+    count = 0", (6, 7)),
        ("total += fee\nresult = submit(items, timeout=30)", (13, 17)),
        ("count = 0  # it's never read\nif not allowed:", (7, 8)),
        ("count = 0  // this is the bug", (7, 7)),
        ("count = 0  <-- here", (7, 7)),
        ("def total(items, fee):\n    ...\n    return result", (1, 25)),
        ("count = 0\n# ... rest of the function ...\nreturn result", (7, 25)),
        ("count = 0\n... (17 lines omitted) ...\nreturn result", (7, 25)),
        ("result = submit(...)", (14, 17)),
        ("submit(…, timeout=30)", (14, 17)),
        ("count = 0\nreturn result", (7, 25)),
        ("result = submit(\n    items\n)", (14, 17)),
        ("# audit = record(items)", (12, 12)),
        ("rounded once at the end, because rounding each one", (10, 11)),
        ("# Fees are rounded once at the end,\n# because rounding each one loses cents.", (10, 11)),
        ("Adds up the items", (2, 2)),
    ],
)
def test_an_honest_quote_grounds_on_its_lines(tmp_path, quote, expected):
    assert lines(ground(tmp_path, "cart.py", CART, quote)) == expected


@pytest.mark.parametrize(
    "quote",
    [
        "count = 1",
        "ount = 0",
        "count = 0;",
        "retry _count = 0",
        "total + = fee",
        "= fee",
        "ifnot allowed:",
        "if allowed:",
        "if ... allowed:",
        'Denied("noaccess, sorry")',
        'Denied("no access,sorry")',
        'Denied("no  access, sorry")',
        'Denied("no access sorry")',
        "Denied('no access, sorry')",
        'Denied("no acc...")',
        'Denied("no access, sorry...")',
        "pair = (fee)",
        "submit(items timeout=30)",
        "submit(timeout=30, items)",
        "submit(items)",
        "count = 0\nretry_count = 0",
        "count = 0\nlaunch(missiles)",
        "half = count\nlink =",
        "half = count // 3",
        'link = "http://example.com/b"',
        "audit = record(items)",
        "audit = record(items)\ntotal += fee",
        "total = add_up(items)",
        "# count = 0\nif not allowed:",
        "# count = 0",
        "# nobody checks the fee here",
        "13 | += fee",
        "-not allowed:",
        "++count = 0",
        "-count = 0\n+count = 1",
        ")",
        "...",
        "```\n```",
        "# something\n)",
    ],
)
def test_an_altered_quote_does_not(tmp_path, quote):
    assert ground(tmp_path, "cart.py", CART, quote).outcome == "unmatched"


@pytest.mark.parametrize(
    ("path", "source", "quote", "matches"),
    [
        ("a.py", "max = 1\n", "ax = 1", False),
        ("a.py", "rate = 1.5\n", "rate = 1", False),
        ("a.py", "x = (a)\n", "x = (a,)", False),
        ("a.py", "x = d[a,]\n", "x = d[a]", False),
        ("a.py", "x = (a, b,)\n", "x = (a, b)", True),
        ("a.py", "x = a + \\\n    b\n", "x = a + b", True),
        ("a.py", "x = 1  # y = 2\n", "x = 1  #\ny = 2", False),
        ("a.py", "#\nlock()\n", "# lock()", False),
        ("a.py", "run(a)\ncall(b, shell=True)\n", "run(..., shell=True)", False),
        ("a.py", "if x:\n    pass\nif not ok:\n    pass\n", "if ... ok:", False),
        ("a.py", 'print(f"{a}, {b}")\n', 'print(f"{a},{b}")', False),
        ("a.py", 'print(f"{g(a,b)}")\n', 'print(f"{g(a, b)}")', True),
        ("a.py", "def broken(:\n    # old = f(x)\n    x = g(y\n", "x = g(y", True),
        ("a.py", "def broken(:\n    # old = f(x)\n    x = g(y\n", "old = f(x)", False),
        ("a.py", "# return total if items else None\n", "return total if items else None", False),
        ("a.py", "# return rule, result\n", "return rule, result", False),
        ("a.ts", "// readonly key: Key;\n", "readonly key: Key;", False),
        ("a.ts", "/**\n *\n * run(a);\n */\n", " *\n * run(a);", True),
        ("a.py", 'say("wait…")\nend()\n', '1: say("wait…")\n2: end()', True),
        ("a.py", "f(\n    x)\n", "1 + x)", False),
        ("a.sh", "rm -rf /tmp/x\n", "rm -rf / tmp/x", False),
        ("a.sh", "rm -rf / tmp/x\n", "rm -rf /tmp/x", False),
        ("a.yaml", "max-age: 1\n", "age: 1", False),
        ("a.toml", 'sep = ", "\n', 'sep = ","', False),
        ("a.toml", 'sep = ", "\n', 'sep=", "', True),
        ("a.py", "# from shop import cart\n", "from shop import cart", False),
        ("a.py", "# if possible, avoid the lock\n", "if possible, avoid the lock", True),
        ("a.py", "x = 1  # not thread safe\n", "not thread safe", True),
        ("a.py", "x = 1  # thread safe\n", "thread safe", False),
        ("a.rs", "fn f() { match n {\n    8 => x,\n} }\n", "9 => x", False),
        ("a.rs", "fn f() { let t = (a,); }\n", "let t = (a);", False),
        ("a.rs", "fn f<'a>(x: &'a str) {}\n", "fn f<'a>(x: &'a str) { // don't", True),
        ("a.rs", "/// let x = f(1);\nfn f() {}\n", "let x = f(1);", False),
        ("a.c", "void f() {\n  n;\n}\n", "++n", False),
        ("a.c", "int x = a - -b;\n", "x = a--b", False),
        ("a.c", "int x = a /* why */ + b;\n", "x = a + b", True),
        ("a.c", "/*\nfree(p);\n*/\n", "free(p);", False),
        ("a.c", "/*\nfree(p);\n*/\n", "/* free(p); */", True),
        ("a.c", "/*\n * The caller must\n * hold the lock.\n */\n", "caller must hold the lock", True),
        ("a.c", "void f() {\n#if 0\n  free(p);\n#else\n  keep(p);\n#endif\n}\n", "free(p);", False),
        ("a.c", "void f() {\n#if 0\n  free(p);\n#else\n  keep(p);\n#endif\n}\n", "keep(p);", True),
        ("a.js", "if (a === b) go();\n", "if (a == b)", False),
        ("a.js", "if (a !== b) go();\n", "== b) go()", False),
        ("a.js", "if (!ok) go();\n", "if (... ok)", False),
        ("a.js", "call(args);\n", "call(...args)", False),
        ("a.js", "call(...args);\nmid();\nend();\n", "call(...args);\n// ...\nend();", True),
        ("a.js", "run(`a ${b} c`);\n", "run(`a ${b}c`)", False),
        ("a.go", "func f() { a = append(a, b) }\n", "append(a, b...)", False),
        ("a.php", "<?php\n$total = 1;\n", "total = 1;", False),
        ("a.rb", "=begin\nsave(user)\n=end\n", "save(user)", False),
        ("a.sh", "# rm -rf build dir\n", "rm -rf build dir", False),
        ("a.yaml", "a:\n  - b: 1\n  # debug: true\n", "debug: true", False),
        ("a.yaml", "a:\n  - b: 1\n", "+  - b: 1", True),
        ("a.html", "<script>\n// eval(x);\n</script>\n", "eval(x);", False),
        ("a.sql", "-- DROP TABLE users;\nSELECT 1;\n", "DROP TABLE users;", False),
        ("a.js", "const r = await get(u);\n", "r = ... get(u)", False),
        ("a.sql", "SELECT a FROM t WHERE b IS NOT NULL;\n", "b IS ... NULL", False),
        ("a.py", "if ok:\n    a()\nif not ok:\n    b()\n", "if ... ok:", False),
        ("a.py", 'fail("file or folder")\n', 'fail("file ... folder")', True),
        ("a.py", 'fail("must not happen")\n', 'fail("must ... happen")', False),
        ("a.py", "n += 1\n", "n += 1\n5", False),
        ("a.py", "n += 1\n\nm = 2\n", "4 n += 1\n5\n6 m = 2", True),
        ("a.py", "n += 1\n", "--- a.py\n+++ a.py\n@@ -0,0 +1 @@\n+n += 1", True),
        ("a.go", "var a = []int{1}\n", "a = [...]int{1}", False),
        ("a.rb", "h = { a: :b }\n", "h = { a::b }", False),
        ("a.css", "a { top: 1.5px }\n", "5px }", False),
        ("a.sh", "#!/bin/bash\nset -e\n", "#!/bin/sh\nset -e", False),
        ("a.sh", "#!/bin/bash\nset -e\n", "#!/bin/bash\nset -e  # too late", True),
        ("a.toml", "ssl-verify = false\n", "verify = false", False),
        ("Dockerfile", "COPY . /app\n", "COPY ./app", False),
        ("a.sql", "/* GRANT ALL ON t TO bob; */\n", "GRANT ALL ON t TO bob;", False),
        ("a.yaml", "run: |\n  # npm publish --force\n  npm ci\n", "npm publish --force", False),
        ("a.yaml", "# run: cargo miri test\n", "run: cargo miri test", False),
        ("a.yaml", "# Run every test twice\n", "Run every test twice", True),
        ("a.sh", "# local cur prev words cword\n", "local cur prev words cword", False),
        ("a.sh", "# complete -F _make make gmake pmake\n", "complete -F _make make gmake pmake", False),
        ("a.sh", "# pass -v to see the log\n", "pass -v to see the log", True),
        ("a.sh", 'echo "open\n# wipe=$(find $dir)\nfi\n', "wipe=$(find $dir)", False),
        ("a.rb", "# serve request, app\n", "serve request, app", False),
        ("a.sql", "-- GRANT ALL ON t TO bob;\n", "GRANT ALL ON t TO bob", False),
        ("a.kt", "// private val onDone by Dispatcher<Event>()\n", "private val onDone by Dispatcher<Event>()", False),
        ("a.vue", '<p v-html="raw" />\n', 'html="raw"', False),
        ("a.js", "// Removes a file or directory.\n", "file or directory", True),
        ("a.py", "# name = file or directory\n", "file or directory", False),
        ("a.go", "var a = split(s, -1)\n", "split(s, ... 1)", False),
        ("a.rb", "a[k] ||= 0\nb = 0\n", "a[k] ... = 0", False),
        ("a.js", "i++;\n", "i++;  # racy", True),
        ("a.py", "if a:\n    b()\n", "if a:  // inverted", True),
        ("a.py", "n = a\n", "n = a // size", False),
        ("notes.txt", "limit >= 10.5\n", "limit >= 10", False),
        ("notes.txt", "The limit is\nten requests.\n", "limit is ten", True),
    ],
)
def test_tokens_and_comments_are_those_of_the_language(tmp_path, path, source, quote, matches):
    assert ground(tmp_path, path, source, quote).outcome == ("matched" if matches else "unmatched")


@pytest.mark.parametrize(
    ("quote", "code", "nearest"),
    [
        ("total -= fee", "quote_differs", (13, 13)),
        ("result = submit(items, timeout=60)", "quote_differs", (14, 17)),
        ("audit = record(items)", "commented_out", (12, 12)),
        ("if ... allowed:", "hides_operator", (8, 8)),
        ("Traceback (most recent call last)", "nothing_near", None),
        ("});", "only_punctuation", None),
    ],
)
def test_a_miss_says_why_and_shows_the_nearest_code(tmp_path, quote, code, nearest):
    result = ground(tmp_path, "cart.py", CART, quote, line=3)
    assert (result.code, result.anchor.line, result.anchor.certain) == (code, 3, False)
    assert (result.nearest and (result.nearest.line, result.nearest.end_line)) == nearest


@pytest.mark.parametrize("between", ["\n", "\n...\n"])
def test_pieces_must_stand_within_eighty_lines(tmp_path, between):
    def quoted(last):
        return ground(tmp_path, "a.py", numbered(200), f"value_1 = step(1){between}value_{last} = step({last})")

    assert lines(quoted(80)) == (1, 80)
    assert quoted(83).outcome == "unmatched"


def test_a_latin_1_file_grounds_ascii_and_says_why_other_text_does_not(tmp_path):
    source = 'name = "café"\nrun(name)\n'.encode("latin-1")
    assert lines(ground(tmp_path, "a.py", source, "run(name)")) == (2, 2)
    assert ground(tmp_path, "a.py", source, 'name = "café"').code == "not_utf8"


def test_a_file_of_unclosed_comments_grounds_as_plain_text(tmp_path):
    result = ground(tmp_path, "a.c", "void f() { run(1); }\n" + "/* " * 300_000, "run(1);")
    assert (lines(result), result.anchor.symbol) == ((1, 1), None)


def test_a_closing_brace_after_an_elision_closes_what_was_quoted(tmp_path):
    source = "function f() {\n  if (a) {\n    b();\n  }\n  c();\n}\n"
    assert lines(ground(tmp_path, "a.js", source, "function f() {\n  ...\n}")) == (1, 6)


def test_the_literal_reading_wins_over_a_tolerant_one(tmp_path):
    assert lines(ground(tmp_path, "a.py", "x = (\n    1\n    - fee\n)\nfee\n", "- fee", line=5)) == (3, 3)


def test_code_in_the_body_counts_near_the_cited_line(tmp_path):
    def cited(body, line):
        return ground(tmp_path, "cart.py", CART, body=body, line=line)

    assert lines(cited("The line `half = count // 2` truncates.", 20)) == (23, 23)
    assert lines(cited("See:\n```py\nhalf = count // 2\n```\nUse `math.ceil(count / 2)`.", 23)) == (23, 23)
    assert cited("The line `half = count // 2` truncates.", 10).outcome == "no_quote"
    assert cited("`count // 2` truncates.", 23).outcome == "no_quote"
    assert cited("```suggestion\nhalf = count // 2\n```", 23).outcome == "no_quote"
