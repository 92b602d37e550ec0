// A tap that was meant for one button must not land on another that has just taken its place.
// The style sheet makes a new button ignore taps for a moment. This does the same for one that was there.

const SETTLE_MS = 700;

export function settle(element) {
  element.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS);
}

// Makes a change to the page, and settles each button that it has moved or renamed.
export function rearrange(change) {
  const before = new Map(buttons().map((button) => [button, look(button)]));
  change();
  for (const button of buttons()) if (before.get(button) !== look(button)) settle(button);
}

function buttons() {
  return [...document.querySelectorAll("button, .button")];
}

function look(button) {
  const { left, top } = button.getBoundingClientRect();
  return [Math.round(left), Math.round(top), button.textContent].join();
}
