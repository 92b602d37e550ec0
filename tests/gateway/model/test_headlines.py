import pytest

from gateway.model.headlines import headline


@pytest.mark.parametrize(
    ("title", "kind", "expected"),
    [
        ("Run this command?", "approval", "Run this command? make clean"),
        ("Deploy?", "approval", "Deploy?"),
        ("Is this right?", "question", "Is this right?"),
    ],
)
def test_a_title_that_does_not_say_what_is_approved_is_followed_by_the_body(tree, title, kind, expected):
    assert headline(tree.open_ask(title, kind, body="make\nclean"), 80) == expected
