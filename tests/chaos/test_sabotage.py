from tests.chaos.sabotage import ROOT, SABOTAGES


def test_each_sabotage_still_fits_the_code():
    edits = [(file, text) for each in SABOTAGES for file, text, _ in each.edits]
    assert [(file, text) for file, text in edits if (ROOT / file).read_text().count(text) != 1] == []
