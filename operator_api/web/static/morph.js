// Makes an element look like a newer copy of it, leaving alone what the person has typed, opened or focused.

const OWN_ATTRIBUTES = ["open", "aria-busy", "data-sending", "data-unsure"];

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.matches("textarea, select, [type=checkbox]")) {
    morphAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

function morphAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  for (const blank of [...old.childNodes, ...fresh.childNodes].filter(isLayout)) blank.remove();
  // Nodes are never moved, since that would take the focus away.
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    let match = next;
    while (match && !isSame(match, wanted)) match = match.nextSibling;
    if (match) {
      retireFrom(next, match);
      morph(match, wanted);
      next = match.nextSibling;
    } else {
      old.insertBefore(wanted, next);
    }
  }
  retireFrom(next, null);
}

// White space between blocks, which would otherwise match any other and throw the comparison off.
function isLayout(node) {
  return node.nodeType === Node.TEXT_NODE && !node.data.trim() && !node.parentNode.closest("pre, p, span, a, li");
}

// A button that comes to mean something else is a new button, and does not inherit the focus.
function isSame(old, fresh) {
  const identity = (node) => ["id", "name", "value", "action"].map((name) => node.getAttribute?.(name)).join();
  return old.nodeName === fresh.nodeName && identity(old) === identity(fresh);
}

function retireFrom(node, end) {
  while (node !== end) {
    const following = node.nextSibling;
    if (holdsDraft(node)) freeze(node);
    else if (!node.matches?.("[data-kept]")) node.remove();
    node = following;
  }
}

function holdsDraft(node) {
  return [...(node.querySelectorAll?.("textarea") ?? [])].some(isDraft);
}

function isDraft(field) {
  return field.value !== field.defaultValue || field.hasAttribute("data-typed");
}

// Its ask has closed. The words stay, to be copied, but can no longer be sent.
function freeze(node) {
  const mayHaveArrived = "[data-sending], [data-unsure]";
  node.classList.toggle("overtaken", !node.matches(mayHaveArrived) && !node.querySelector(mayHaveArrived));
  for (const button of node.querySelectorAll("form button")) button.disabled = true;
}
