// Talking to the server, and saying how that is going.

const NO_CONNECTION = "The server cannot be reached. Check that it is still running, and try again.";
const PATIENCE_SECONDS = { GET: 10, POST: 60 }; // only a POST makes the model work
const SLOW_SECONDS = 5;

// Returns the reply's status and text, whatever the status is.
async function send(method, route, body, signal) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json" };
  const seconds = PATIENCE_SECONDS[method], deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), 1000 * seconds);
  try {
    const response = await fetch(route, { method, headers, body, signal: AbortSignal.any([signal, deadline.signal]) });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch (cause) {
    const noAnswer = `The server did not answer within ${seconds} seconds. It may be busy or stuck. Try again.`;
    throw new Error(deadline.signal.aborted ? noAnswer : NO_CONNECTION, { cause });
  } finally {
    clearTimeout(timer);
  }
}

// Returns the reply's JSON, or throws the server's reason for refusing.
async function ask(route, body, signal) {
  const { ok, status, text } = await send(body ? "POST" : "GET", route, JSON.stringify(body), signal);
  const reply = parsed(text);
  if (ok && reply) return reply;
  const reason = reply?.detail ?? `The reply, with status ${status}, is not capstext’s. Try again.`;
  throw Object.assign(new Error(reason), { status });
}

// A proxy's error page is not JSON.
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

// Returns a function that runs one job at a time: a new job cancels the one before. `box` shows
// that a job is under way, or why it failed. Nothing is disabled, as that would lose the focus.
function jobRunner(box) {
  const status = box.querySelector(".status"), problem = box.querySelector(".problem");
  let latest, slowTimer;

  function setBusy(isBusy) {
    box.classList.toggle("busy", isBusy);
    status.textContent = isBusy ? "Working…" : "";
    clearTimeout(slowTimer);
    if (isBusy) slowTimer = setTimeout(() => (status.textContent = "Still waiting for the server…"), 1000 * SLOW_SECONDS);
  }

  return async (job) => {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    problem.textContent = "";
    setBusy(true);
    try {
      await job(signal);
    } catch (error) {
      if (signal.aborted) return;
      problem.textContent = error.message;
      problem.scrollIntoView({ block: "nearest" });
    }
    if (!signal.aborted) setBusy(false);
  };
}
