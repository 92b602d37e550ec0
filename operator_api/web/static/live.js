// Keeps the page up to date. The server sends it again whenever it has changed.

import { morph } from "./morph.js";

const SETTLE_MS = 600;
const RETRY_MS = 3000;
const BACKGROUND_MS = 60000;

let stream;
let timer;

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// A page that is left may be frozen for the Back button, and would hold its connection for ever.
export function followWhileVisible() {
  if (document.hidden) pause(BACKGROUND_MS);
  else follow();
}

export function follow() {
  stream?.close();
  clearTimeout(timer);
  stream = new EventSource(document.body.dataset.live);
  stream.onmessage = (event) => {
    report("");
    show(parse(JSON.parse(event.data)));
    // Browsers allow few connections to one server, so a tab in the background only looks in now and then.
    if (document.hidden) pause(BACKGROUND_MS);
  };
  stream.onerror = async () => {
    if (stream.readyState !== EventSource.CLOSED) return report("The connection is lost. Trying again…");
    pause(RETRY_MS);
    report(await whyRefused());
  };
}

function pause(milliseconds) {
  stream.close();
  clearTimeout(timer);
  timer = setTimeout(follow, milliseconds);
}

async function whyRefused() {
  const html = await fetch(document.body.dataset.live).then((response) => response.text(), () => "");
  const reason = parse(html).getElementById("problem")?.textContent ?? "Sayso cannot be reached.";
  return `This page is no longer kept up to date. ${reason}`;
}

function report(trouble) {
  const note = document.getElementById("connection");
  note.textContent = trouble;
  note.hidden = !trouble;
}

function show(page) {
  const place = (button) => button.getBoundingClientRect().top;
  const buttons = () => [...document.querySelectorAll(".ask button")];
  const before = new Map(buttons().map((button) => [button, place(button)]));
  document.title = page.title;
  for (const id of ["top", "content"]) morph(document.getElementById(id), page.getElementById(id));
  // A press that was meant for one button must not land on another that has just taken its place.
  for (const button of buttons()) {
    if (before.get(button) === place(button)) continue;
    button.classList.add("settling");
    setTimeout(() => button.classList.remove("settling"), SETTLE_MS);
  }
}
