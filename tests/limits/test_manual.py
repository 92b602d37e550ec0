import re
from pathlib import Path

import pytest

from gateway.config.limits import Limits


@pytest.mark.parametrize(
    ("file", "row"),
    [
        ("docs/limits.md", r"\| `(\w+)` \| ([\d,]+) \|"),
        ("config.example.toml", r"(\w+_per_\w+|open_\w+) = (\d+)"),
    ],
)
def test_the_stated_defaults_are_the_real_ones(file, row):
    stated = re.findall(row, (Path(__file__).parents[2] / file).read_text())
    assert {key: int(figure.replace(",", "")) for key, figure in stated} == dict(Limits())
