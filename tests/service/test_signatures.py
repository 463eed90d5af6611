import pytest

from memory_service.service.failures.signatures import signature

TRACE = (
    "Traceback (most recent call last):\n  File \"{}\", line {}, in act\n    {}\nKeyError: 'walls'"
)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("TypeError: x is undefined at bot.js:12:7", "TypeError: x is undefined at other.js:340:1"),
        ("SyntaxError: bad token (line 3, column 9)", "SyntaxError: bad token (line 77, column 1)"),
        ("No such file: '/tmp/run 1/a.txt'", "No such file: 'C:\\Users\\x\\b.csv'"),
        ("Cannot read /var/data/a.json", "Cannot read src/deep/b.json"),
        (
            "Job 3f2a9c1e-0b7d-4c55-9e21-aa10c2d4e6f8 died",
            "Job 00000000-aaaa-4bbb-8ccc-dddddddddddd died",
        ),
        ("<Bot at 0x7f3a2c> timed out after 1.5s", "<Bot at 0xdeadbeef> timed out after 30s"),
        ("\x1b[1;31mKeyError\x1b[0m: 'walls'", "KeyError: 'walls'"),
        ("Index -1 out of range", "Index 1,024 out of range"),
        ("Request req_8Fk2Lm9Q failed", "Request req_zzT4bb01 failed"),
        ("commit 9ee07bd is broken", "commit 1234567 is broken"),
        ("GET https://a.example/x?id=1 failed", "GET http://b.example:81/y failed"),
        (
            "Error: no\n    at act (a.js:1:2)\n    at run (b.js:3:4)",
            "Error: no\n    at f (c.js:9:9)",
        ),
        (TRACE.format("/a/b.py", 3, "x = y"), TRACE.format("/c/d.py", 90, "go(state)")),
    ],
)
def test_one_crash_is_one_signature(one, other):
    assert signature(one) == signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'walls'", "KeyError: 'foes'"),
        ("state.arena is undefined", "state.walls is undefined"),
        ("ReferenceError: lib is not defined", "TypeError: lib is not a function"),
        ("ParseError: expected </div>", "ParseError: expected </span>"),
        ("read/write failed", "input/output failed"),
        ("response.json is not a function", "request.json is not a function"),
    ],
)
def test_different_crashes_stay_apart(one, other):
    assert signature(one) != signature(other)


@pytest.mark.parametrize(
    "filler", ["a", "1", "/", "a/", " ", "'", "1.", "a1", "\n", "a.", "-", "_a", "f_"]
)
def test_the_longest_text_gives_a_short_signature(filler):
    assert len(signature("Error " + filler * (100_000 // len(filler)))) < 510
