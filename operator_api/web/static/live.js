// Keeps the page up to date, or says that it is not. The server sends it again whenever it has changed.

import { morph } from "./morph.js";
import { parse, request } from "./requests.js";
import { rearrange } from "./settling.js";

const CONNECT_MS = 5000;
const SILENCE_MS = 25000; // The server says something every 15 seconds.
const RETRY_MS = 3000;
const BACKGROUND_MS = 60000;
const LOST = "The connection is lost, so this page may be out of date. Trying again…";

let stream;
let timer;

// A page that is left may be frozen for the Back button, and would hold its connection for ever.
export function followWhileVisible() {
  if (document.hidden) pause(BACKGROUND_MS);
  else follow();
}

export function follow() {
  if (!document.body.dataset.live) return;
  stream?.close();
  stream = new EventSource(document.body.dataset.live);
  expectNews(CONNECT_MS);
  stream.onopen = () => expectNews(SILENCE_MS);
  stream.addEventListener("alive", () => expectNews(SILENCE_MS));
  stream.onmessage = (event) => {
    report("");
    show(parse(JSON.parse(event.data)));
    // Browsers allow few connections to one server, so a tab in the background only looks in now and then.
    if (document.hidden) pause(BACKGROUND_MS);
    else expectNews(SILENCE_MS);
  };
  stream.onerror = () => (stream.readyState === EventSource.CLOSED ? explainRefusal() : reportLoss());
}

// A connection can die without a sign, as when a phone changes networks.
function expectNews(milliseconds) {
  after(milliseconds, () => {
    reportLoss();
    after(CONNECT_MS, follow);
  });
}

async function explainRefusal() {
  const refused = stream;
  clearTimeout(timer);
  reportLoss();
  const reply = await request(document.body.dataset.live);
  if (stream !== refused) return;
  report(reply?.problem ? `This page is out of date. ${reply.problem}` : LOST);
  pause(RETRY_MS);
}

function pause(milliseconds) {
  stream.close();
  after(milliseconds, follow);
}

function after(milliseconds, action) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

// A reason that is already shown says more.
function reportLoss() {
  if (document.getElementById("connection").hidden) report(LOST);
}

function report(trouble) {
  const note = document.getElementById("connection");
  if (note.textContent !== trouble) note.textContent = trouble;
  note.hidden = !trouble;
}

function show(page) {
  document.title = page.title;
  rearrange(() => {
    for (const id of ["top", "content"]) morph(document.getElementById(id), page.getElementById(id));
    document.dispatchEvent(new Event("updated"));
  });
}
