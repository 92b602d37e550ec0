// Sends a form without leaving the page, so that a failure loses nothing and other drafts stay.

import { follow, parse } from "./live.js";

const sending = new WeakSet();

export async function send(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  const body = new URLSearchParams(new FormData(form, event.submitter));
  for (const problem of document.querySelectorAll("#problem")) problem.remove();
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const page = parse(await response.text());
    if (response.ok) return succeed(form, new URL(response.url), page);
    if (form.matches(".who")) return location.reload();
    fail(form, page.getElementById("problem")?.textContent ?? `The server answered ${response.status}. Try again.`);
  } catch {
    fail(form, "Sayso did not answer, so this may not have arrived. Try again.");
  } finally {
    sending.delete(form);
  }
}

function succeed(form, address, page) {
  if (address.pathname !== location.pathname) return location.assign(address);
  forgetDrafts(form);
  form.closest("article")?.focus({ preventScroll: true });
  const done = document.getElementById("done");
  done.replaceWith(page.getElementById("done"));
  // The list of asks keeps its own stream, in which a closed ask holds its place.
  if (!document.getElementById("asks")) document.body.dataset.live = page.body.dataset.live;
  follow();
}

function forgetDrafts(form) {
  form.reset();
  for (const field of form.querySelectorAll("[data-typed]")) {
    field.removeAttribute("data-typed");
    if (!field.matches(".code")) field.defaultValue = "";
  }
}

function fail(form, reason) {
  const note = Object.assign(document.createElement("p"), { id: "problem", className: "note failed" });
  note.role = "alert";
  note.dataset.kept = "";
  note.textContent = reason;
  (form.closest("article") ?? document.getElementById("messages")).append(note);
  note.scrollIntoView({ block: "nearest" });
}
