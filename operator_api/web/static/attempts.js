// One press of a button: what it sends, what to call that, and how the page looked at the time.

// The server carries out a form once for each of these values, so a part keeps its own until it succeeds.
export const onceValues = new WeakMap();

export class Attempt {
  constructor(form, button) {
    this.form = form;
    this.card = form.closest("article");
    // Asking back and extending a deadline are in the ask's form, but succeed and fail by themselves.
    this.part = button.closest(".aside") ?? form;
    this.action = button.getAttribute("formaction") ?? form.getAttribute("action");
    if (!onceValues.has(this.part)) onceValues.set(this.part, crypto.getRandomValues(new Uint8Array(16)).join("-"));
    this.fields = new FormData(form, button);
    this.fields.set("once", onceValues.get(this.part));
    this.noun = button.dataset.sends;
    this.label = `“${button.getAttribute("aria-label") ?? button.textContent.trim()}”`;
    this.followsAnother = form.hasAttribute("data-unsure");
    this.before = { entries: this.entries(), received: this.received() };
  }

  // As in "Your approval" or "the approval". A button that gives no noun goes by its label.
  name(article) {
    return this.noun ? `${article} ${this.noun}` : this.label;
  }

  isAsShown() {
    return this.entries() === this.before.entries;
  }

  hasArrived() {
    return this.received() > this.before.received;
  }

  entries() {
    const fields = [...this.part.querySelectorAll("textarea, select, input:not([type=hidden])")];
    return JSON.stringify(fields.map((field) => [field.value, field.checked]));
  }

  // An ask's card lists this person's decisions on it, and their edits of the asks that it has replaced.
  received() {
    const listed = [...document.querySelectorAll("[data-received]")].flatMap((card) => card.dataset.received.split(" "));
    return listed.filter((decision) => decision === `${this.card?.id}:${this.noun}`).length;
  }
}
