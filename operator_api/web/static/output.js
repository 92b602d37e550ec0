// The style sheet keeps live output at its end. Whoever scrolls up is reading, so their text stands still.

const NEAR_THE_END = 8;
const CHANGES = { subtree: true, childList: true, characterData: true };

const held = new Map(); // By box: the text that is being read, and the newest one.

function onScroll({ target: box }) {
  if (!box.matches?.(".output")) return;
  const text = box.firstElementChild;
  // The box is laid out from its end, so that is where it has not scrolled.
  if (box.scrollTop < -NEAR_THE_END) {
    if (!held.has(box)) held.set(box, { read: text.cloneNode(true), newest: text });
  } else if (held.has(box)) {
    box.replaceChildren(held.get(box).newest);
    held.delete(box);
  }
}

function onChange(_, observer) {
  for (const [box, texts] of held) {
    const text = box.firstElementChild;
    if (!box.isConnected) held.delete(box);
    else if (text.textContent !== texts.read.textContent) {
      texts.newest = text;
      text.replaceWith(texts.read.cloneNode(true));
    }
  }
  observer.takeRecords();
}

// Whoever is at the foot of the page stays there as the timeline grows.
function followFoot(timeline) {
  const page = document.documentElement;
  let height = page.scrollHeight;
  const follow = () => {
    const wasAtFoot = scrollY > 0 && scrollY + innerHeight >= height - NEAR_THE_END;
    height = page.scrollHeight;
    if (wasAtFoot && !held.size) scrollTo(0, height);
  };
  new MutationObserver(follow).observe(timeline, CHANGES);
  new ResizeObserver(() => (height = page.scrollHeight)).observe(document.body);
}

const timeline = document.getElementById("timeline");
if (timeline) {
  timeline.addEventListener("scroll", onScroll, true);
  new MutationObserver(onChange).observe(timeline, CHANGES);
  followFoot(timeline);
}
