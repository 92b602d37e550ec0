// Asking the server for a page, without waiting for ever.

const TIMEOUT_MS = 15000;
const SIGNED_OUT =
  "You are not signed in. Get a new link with “sayso inbox YOUR-NAME”, and open it in another tab. " +
  "This page then carries on, with all that you have typed.";

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// Gives null if no whole answer came from Sayso. Then nobody can tell whether the request arrived.
export async function request(address, options) {
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(address, { ...options, signal: waiting.signal });
    const page = parse(await response.text());
    const { ok, status, redirected } = response;
    // A proxy's own page, such as "Bad Gateway", tells nothing unless it is a refusal.
    if (!page.getElementById("content") && (status < 400 || status >= 500)) return null;
    const problem = problemOn(page, status);
    return { ok, status, redirected, page, problem, address: new URL(response.url) };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

function problemOn(page, status) {
  if (status === 401 && document.querySelector(".who")) return SIGNED_OUT;
  return page.getElementById("problem")?.textContent ?? (status < 400 ? "" : `The server answered ${status}.`);
}
