// Sends a form without leaving the page, so that a failure loses nothing and other drafts stay.
// A form is `data-sending` until its request ends, and `data-unsure` while it may or may not have arrived.

import { follow } from "./live.js";
import { request } from "./requests.js";
import { rearrange, settle } from "./settling.js";

const NO_ANSWER = "Sayso did not answer, so this may not have arrived. Trying again will not do it twice.";

// The server carries out a form once for each of these values, so a form keeps its own until it succeeds.
const onceValues = new WeakMap();

export function onSubmit(event) {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (!onceValues.has(form)) onceValues.set(form, crypto.getRandomValues(new Uint8Array(16)).join("-"));
  const fields = new FormData(form, submitter);
  fields.set("once", onceValues.get(form));
  const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  send({ form, action, fields, card: form.closest("article") }, submitter);
}

async function send(attempt, button) {
  const { form, action, fields } = attempt;
  if (form.hasAttribute("data-sending")) return;
  form.toggleAttribute("data-sending", true);
  button?.setAttribute("aria-busy", "true");
  const reply = await request(action, { method: "POST", body: new URLSearchParams(fields) });
  form.removeAttribute("data-sending");
  button?.removeAttribute("aria-busy");
  rearrange(() => {
    document.getElementById("problem")?.remove();
    conclude(attempt, reply);
  });
}

function conclude(attempt, reply) {
  const { form } = attempt;
  if (reply?.status === 401 && form.matches(".who")) return location.reload();
  if (reply?.ok || (reply?.redirected && reply.status < 500)) return succeed(attempt, reply);
  if (!reply || reply.status >= 500) {
    form.toggleAttribute("data-unsure", true);
    complain(attempt, reply?.problem || NO_ANSWER).append(tryAgain(attempt));
  } else {
    // Had the same form arrived before, the server would have said so, and not that it is too late.
    if (attempt.isRepeat && reply.status === 409) form.removeAttribute("data-unsure");
    complain(attempt, reply.problem);
  }
  follow();
}

function succeed({ form, fields, card }, { address, page, ok }) {
  settle(document.body);
  form.removeAttribute("data-unsure");
  if (!ok || address.pathname !== location.pathname) {
    // The next page may be slow to come, and until then a tap is still a repeat.
    addEventListener("pagehide", () => onceValues.delete(form), { once: true });
    return location.assign(address);
  }
  onceValues.delete(form);
  forgetDrafts(form, fields);
  card?.focus({ preventScroll: true });
  document.getElementById("done").replaceWith(page.getElementById("done"));
  // The list of asks keeps its own stream, in which a closed ask holds its place.
  if (!document.getElementById("asks")) document.body.dataset.live = page.body.dataset.live;
  follow();
}

// What was typed after the form was sent is still a draft.
function forgetDrafts(form, sent) {
  const texts = [...form.querySelectorAll("textarea")];
  const later = texts.filter((field) => field.value !== sent.get(field.name)).map((field) => [field, field.value]);
  form.reset();
  for (const field of form.querySelectorAll("[data-typed]")) {
    field.removeAttribute("data-typed");
    if (!field.matches(".code")) field.defaultValue = "";
  }
  for (const [field, value] of later) field.value = value;
}

function complain({ form, card }, reason) {
  const note = Object.assign(document.createElement("p"), { id: "problem", className: "note failed" });
  note.role = "alert";
  note.dataset.kept = "";
  note.textContent = `${form.dataset.failure ?? ""} ${reason}`.trim();
  (card?.isConnected ? card : document.getElementById("messages")).append(note);
  note.scrollIntoView({ block: "nearest" });
  return note;
}

// Sends just what was sent before, even if its button has gone or has come to mean something else.
function tryAgain(attempt) {
  const button = Object.assign(document.createElement("button"), { textContent: "Try again" });
  button.onclick = () => {
    const token = document.querySelector("[name=token]"); // It changes with a new sign-in.
    if (token) attempt.fields.set("token", token.value);
    send({ ...attempt, isRepeat: true }, button);
  };
  return button;
}
