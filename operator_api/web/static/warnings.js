// What went wrong with a form, said on its card. Each warning stays until its own matter is settled.

const warnings = new Map(); // By attempt; see forms.js.

export function warn(attempt, words) {
  const note = Object.assign(document.createElement("p"), { className: "note failed warning", role: "alert" });
  note.dataset.kept = "";
  note.textContent = words;
  warnings.set(attempt, note);
  (attempt.card?.isConnected ? attempt.card : document.getElementById("messages")).append(note);
  note.scrollIntoView({ block: "nearest" });
  return note;
}

export function warned() {
  return [...warnings.keys()];
}

export function withdraw(isSettled) {
  for (const attempt of warned().filter(isSettled)) {
    warnings.get(attempt).remove();
    warnings.delete(attempt);
  }
}

// A live update may take a card away.
document.addEventListener("updated", () => {
  for (const note of warnings.values()) if (!note.isConnected) document.getElementById("messages").append(note);
});

addEventListener("beforeunload", (event) => {
  if (warned().some((attempt) => attempt.isUnsure)) event.preventDefault();
});
