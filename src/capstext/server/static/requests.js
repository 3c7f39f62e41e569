// Talking to the server, and saying how that is going.

const NO_CONNECTION = "The server cannot be reached. Check that it is still running, and try again.";

// Returns the reply's status and text, whatever the status is.
async function send(method, route, body, signal) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json" };
  try {
    const response = await fetch(route, { method, headers, body, signal });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch (cause) {
    throw new Error(NO_CONNECTION, { cause });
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
  let latest;

  function setBusy(isBusy) {
    box.classList.toggle("busy", isBusy);
    status.textContent = isBusy ? "Working…" : "";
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
