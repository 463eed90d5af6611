import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_service.similarity.wording import canonical


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Don't edit it.", "  don’t  edit\nit"),
        ("ALWAYS pass -R to chmod!", "Always pass -R to chmod"),
        ("RETRY AFTER A 429", "Retry after a 429."),
        ("Read `state.walls`.", "Read state.walls"),
        ("Choose “Economy” first", "choose 'economy' first"),
        ('"Close the file."', "- Close the file"),
        ("Visit the café", "Visit the cafe\u0301"),
        ("不要重试。", "不要重试！"),
        ("फ़ाइल बंद करें।", "फ़ाइल बंद करें"),
        ("Prefer C++.", "prefer C++"),
    ],
)
def test_one_lesson(a, b):
    assert canonical(a) == canonical(b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Pin it to ^4.2", "Pin it to ~4.2"),
        ("Wait for !ready", "Wait for ready"),
        ("Pass -r", "Pass -R"),
        ("Set PATH first", "Set path first"),
        ("Return True", "Return true"),
        ("Use `Map` here", "Use `map` here"),
        ("Run git add .", "Run git add"),
        ("Run go test ./...", "Run go test ./"),
        ("Check $?", "Check $"),
        ('Send "1"', "Send 1"),
        ('Send "null"', "Send null"),
        ('Write "$x"', "Write '$x'"),
        ("""Write "name", not 'name'""", """Write 'name', not "name\""""),
        ("Plot x²", "Plot x2"),
        ("👍", "👎"),
        ("?", "!"),
    ],
)
def test_two_lessons(a, b):
    assert canonical(a) != canonical(b)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("aZ1 .!?'\"`-*(),。“\u200bİ", max_size=12))
def test_any_text_has_a_form_that_ignores_spacing(text):
    assert canonical(text) == canonical(" " + text.replace(" ", " \t") + "\n")
