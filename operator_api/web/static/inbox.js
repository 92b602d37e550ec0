// Everything here is a convenience: each page and form works without it.

import { noticeArrivals, onSubmit } from "./forms.js";
import { follow, followWhileVisible } from "./live.js";
import "./output.js";

// J and K move between cards. No single key decides anything.
function onKey(event) {
  const typing = event.target.closest("textarea, select, input:not([type=checkbox])");
  if (typing && event.key === "Escape") return typing.closest("[tabindex]").focus();
  if (typing && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    return typing.form.querySelector("[value=answer], [value=comment]")?.click();
  }
  const step = { j: 1, k: -1 }[event.key];
  if (!step || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const cards = [...document.querySelectorAll("article")];
  const card = cards[cards.indexOf(event.target.closest("article")) + step];
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "start" });
}

document.addEventListener("submit", onSubmit);
document.addEventListener("updated", noticeArrivals);
if (document.body.dataset.live) {
  follow();
  document.addEventListener("visibilitychange", followWhileVisible);
  addEventListener("online", follow);
  document.addEventListener("keydown", onKey);
  // A reload should not say "Approved" again.
  const address = new URL(location);
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
