"""Finding things on a page."""

PHONE = {"viewport": {"width": 375, "height": 667}}
DIFF = "--- before\n+++ after\n@@ -1 +1 @@\n-replicas: 2\n+replicas: " + "4" * 300


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def card(page, ask):
    return page.locator(f"#{ask.id}")
