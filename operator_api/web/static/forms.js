// Sends a form without leaving the page, so that a failure loses nothing and other drafts stay.
// A form is `data-sending` until its request ends, and `data-unsure` while it may or may not have arrived.

import { Attempt, onceValues } from "./attempts.js";
import { follow } from "./live.js";
import { request } from "./requests.js";
import { rearrange, settle } from "./settling.js";
import { warn, warned, withdraw } from "./warnings.js";

const CHANGED = " You have changed the form since, so use its own buttons to send what it shows now.";

const underWay = new WeakMap(); // By form: the attempt, and the button that shows it.

export function onSubmit(event) {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  const button = submitter ?? form.querySelector("button");
  send(new Attempt(form, button), button);
}

async function send(attempt, button) {
  const { form, action, fields } = attempt;
  if (form.hasAttribute("data-sending")) return explainWait(attempt, button);
  underWay.set(form, { attempt, button });
  form.toggleAttribute("data-sending", true);
  button.setAttribute("aria-busy", "true");
  const reply = await request(action, { method: "POST", body: new URLSearchParams(fields) });
  form.removeAttribute("data-sending");
  button.removeAttribute("aria-busy");
  rearrange(() => conclude(attempt, reply));
}

function explainWait(ignored, button) {
  const { attempt, button: busy } = underWay.get(ignored.form);
  if (button === busy) return; // Its spinner says why.
  const wait = { card: ignored.card, form: ignored.form };
  rearrange(() => {
    withdraw((other) => other.form === wait.form && !other.isUnsure);
    warn(wait, `${attempt.name("Your")} is still on its way, so ${ignored.label} did nothing. Wait a few seconds.`);
  });
}

function conclude(attempt, reply) {
  const { form, part, card } = attempt;
  document.getElementById("problem")?.remove();
  withdraw((other) => other.part === part || (other.card === card && !(other.isUnsure && other.form.isConnected)));
  if (reply?.status === 401 && form.matches(".who")) return location.reload();
  if (reply?.ok || (reply?.redirected && reply.status < 500)) return succeed(attempt, reply);
  attempt.isUnsure = !reply || reply.status >= 500;
  if (attempt.isUnsure) {
    form.toggleAttribute("data-unsure", true);
    const words = [form.dataset.failure, `${attempt.name("Your")} may not have arrived.`];
    offerRepeat(attempt, warn(attempt, [...words, reply?.problem || "Sayso did not answer."].join(" ").trim()));
    noticeArrivals();
  } else {
    // Had the same form arrived before, the server would have said so, and not that it is too late.
    if (attempt.isRepeat && reply.status === 409) form.removeAttribute("data-unsure");
    warn(attempt, `${form.dataset.failure ?? ""} ${reply.problem}`.trim());
  }
  follow();
}

function succeed(attempt, { address, page, ok }) {
  const { form, part, card } = attempt;
  settle(document.body);
  form.removeAttribute("data-unsure");
  withdraw((other) => part.contains(other.part ?? null));
  if (!ok || address.pathname !== location.pathname) {
    // The next page may be slow to come, and until then a tap is still a repeat.
    addEventListener("pagehide", () => onceValues.delete(part), { once: true });
    return location.assign(address);
  }
  onceValues.delete(part);
  forgetDrafts(attempt);
  card?.focus({ preventScroll: true });
  document.getElementById("done").replaceWith(page.getElementById("done"));
  // The list of asks keeps its own stream, in which a closed ask holds its place.
  if (!document.getElementById("asks")) document.body.dataset.live = page.body.dataset.live;
  follow();
}

// The reply was lost, but the card itself shows the decision.
export function noticeArrivals() {
  for (const attempt of warned().filter((each) => each.isUnsure && each.hasArrived())) {
    withdraw((other) => other === attempt);
    onceValues.delete(attempt.part);
    if (attempt.followsAnother) continue; // It may be the earlier one that arrived, with other words.
    attempt.form.removeAttribute("data-unsure");
    forgetDrafts(attempt);
    follow();
  }
}

// What was typed after the form was sent is still a draft.
function forgetDrafts({ form, part, fields: sent }) {
  const texts = [...part.querySelectorAll("textarea")];
  const later = texts.filter((field) => field.value !== sent.get(field.name)).map((field) => [field, field.value]);
  for (const field of part.querySelectorAll("[data-typed]")) {
    field.removeAttribute("data-typed");
    if (!field.matches(".code")) field.defaultValue = "";
  }
  if (part === form) form.reset();
  else for (const field of texts) field.value = "";
  for (const [field, value] of later) field.value = value;
}

// Sends just what was sent before, even if its button has gone, but only while the form still shows that.
function offerRepeat(attempt, note) {
  const button = Object.assign(document.createElement("button"), { textContent: `Send ${attempt.name("the")} again` });
  const offer = document.createElement("span");
  offer.append(" It will not be done twice.", button);
  note.append(offer);
  const withdrawIfChanged = () => attempt.isAsShown() || offer.replaceChildren(CHANGED);
  withdrawIfChanged();
  attempt.form.addEventListener("input", withdrawIfChanged);
  button.onclick = () => {
    if (!attempt.isAsShown()) return withdrawIfChanged();
    const token = document.querySelector("[name=token]"); // It changes with a new sign-in.
    if (token) attempt.fields.set("token", token.value);
    attempt.isRepeat = true;
    send(attempt, button);
  };
}
