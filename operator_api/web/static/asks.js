// An ask's card is one form, so that without JavaScript any button takes every draft to the server and back.

function sendAside(event) {
  const aside = event.target.matches("textarea") && event.target.closest(".aside");
  if (!aside || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.stopPropagation();
  aside.querySelector("button").click();
}

addEventListener("keydown", sendAside, true);
// Tells the server that this page stays, with its drafts and with each card in its place.
addEventListener("formdata", ({ target, formData }) => target.matches(".decide") && formData.set("stays", ""), true);
