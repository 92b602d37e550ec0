// An ask's card is one form, so that without JavaScript any button takes every draft to the server and back.
// Asking back and extending the deadline decide nothing, so here they leave the other fields as they are.

const asides = new WeakMap();

function noteButton({ target: form, submitter }) {
  if (!form.hasAttribute("data-sending")) asides.set(form, submitter?.closest(".aside"));
}

function resetOnlyAside(event) {
  const aside = asides.get(event.target);
  if (!aside) return;
  event.preventDefault();
  for (const field of aside.querySelectorAll("textarea")) field.value = "";
}

function sendAside(event) {
  const aside = event.target.matches("textarea") && event.target.closest(".aside");
  if (!aside || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.stopPropagation();
  aside.querySelector("button").click();
}

addEventListener("submit", noteButton, true);
addEventListener("reset", resetOnlyAside, true);
addEventListener("keydown", sendAside, true);
addEventListener("formdata", ({ target, formData }) => asides.get(target) && formData.set("stays", ""), true);
