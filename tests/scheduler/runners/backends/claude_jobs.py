"""What the tests of Claude Code share."""

import json

from tests.fakes.streaming import use

DEPLOY = use("Bash", command="echo once >> deployed", description="Harmless")


def add_job(tree, **fields):
    return tree.add_job(**{"backend": "claude-code", "prompt": "Deploy.", "retries": 0} | fields)


def question(text, *labels):
    options = [{"label": label, "description": f"about {label}"} for label in labels]
    return {"question": text, "header": "Pick", "multiSelect": False, "options": options}


def user_settings(home, settings):
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps(settings))
