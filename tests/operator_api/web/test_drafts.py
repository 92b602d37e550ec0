"""Without JavaScript, no button drops what is typed in another field of the card."""

import pytest

FORM = {"properties": {"region": {"enum": ["eu", "us"]}, "note": {"type": "string"}}}
APPROVAL = {"arguments": {"command": "ls"}}
QUESTION = {"kind": "question", "options": ["eu", "us"], "allow_other": True}


@pytest.mark.parametrize(
    ("fields", "button", "typed", "advice"),
    [
        (QUESTION, "eu", {"text": "asia"}, "Send answer"),
        (QUESTION, "eu", {"question": "Why?"}, "Send comment"),
        (QUESTION, "Send answer", {"text": "asia", "question": "Why?"}, "Send comment"),
        (APPROVAL, "Approve", {"question": "Why?"}, "Send comment"),
        (APPROVAL, "Approve", {"argument-0": "ls -l"}, "Discard my changes"),
        (APPROVAL, "Reject", {"argument-0": "ls -l"}, "Discard my changes"),
        (APPROVAL, "Approve as edited", {"argument-0": "ls -l", "discard": ""}, "Untick"),
    ],
)
async def test_a_decision_that_would_drop_a_draft_is_refused(tree, visitor, fields, button, typed, advice):
    ask, ana = tree.open_ask(**fields), await visitor("ana")
    page = await ana.press(await ana.open(), button, typed, expect=422)
    assert advice in page.source.partition('id="problem"')[2].partition("</p>")[0]
    assert typed.items() <= page.form_with(button).fields.items()
    assert tree.ask(ask).status == "pending"


async def test_an_edit_can_be_discarded(tree, visitor):
    ask, ana = tree.open_ask(**APPROVAL), await visitor("ana")
    await ana.press(await ana.open(), "Approve", {"argument-0": "rm x", "discard": "on"})
    assert (tree.ask(ask).status, tree.ask(ask).arguments) == ("approved", {"command": "ls"})


@pytest.mark.parametrize(
    ("fields", "typed"),
    [
        (APPROVAL, {"comment": "Fine", "argument-0": "ls -l"}),
        ({"kind": "question", "form": FORM}, {"field-region": "1"}),
        (QUESTION | {"multiple": True}, {"option-1": ""}),
    ],
)
async def test_asking_back_and_more_time_keep_the_other_fields(tree, visitor, fields, typed):
    ask, ana = tree.open_ask(timeout="1h", **fields), await visitor("ana")
    page = await ana.press(await ana.open(), "+1 hour", typed | {"question": "Why?"})
    assert "The deadline is extended" in page.text
    page = await ana.press(page, "Send comment")
    assert (typed | {"question": ""}).items() <= page.form_with("Send comment").fields.items()
    after = tree.ask(ask)
    assert ([each.text for each in after.comments], after.extended_by, after.decisions) == (
        ["Why?"],
        "ana",
        [],
    )
