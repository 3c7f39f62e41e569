// The page on which to try the API: a form for each route of the OpenAPI description.

const MAX_EDITOR_ROWS = 16;
const MAX_SHOWN_CHARACTERS = 50_000; // laying out a longer reply would hold up the browser

function routeForm(method, path, { description, requestBody, responses }, schemas) {
  const form = byId("route").content.firstElementChild.cloneNode(true);
  const part = (selector) => form.querySelector(selector);
  const route = path.slice(1); // relative, as a proxy may serve all this under a path of its own
  const editor = part("textarea"), body = () => (requestBody ? editor.value : undefined), run = jobRunner(form);

  form.ariaLabel = part("h2").textContent = `${method} ${path}`;
  part(".summary").textContent = description ?? "";
  part(".body").hidden = !requestBody;
  if (requestBody) {
    const name = requestBody.content["application/json"].schema.$ref.split("/").at(-1);
    part(".fields").append(...fieldList(schemas[name]));
    editor.value = JSON.stringify({ texts: schemas[name].properties.texts.examples[0] }, null, 2);
    editor.rows = Math.min(editor.value.split("\n").length, MAX_EDITOR_ROWS);
  }
  editor.oninput = () => (part(".command").textContent = command(route, body()));
  editor.oninput();
  copyOnClick(part(".copy-command"), () => command(route, body()));
  editor.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    run(async (signal) => {
      const start = performance.now();
      const reply = await send(method, route, body(), signal).catch((error) => {
        if (!signal.aborted) part(".reply").hidden = true; // it is of another request
        throw error;
      });
      showReply(part(".reply"), reply, performance.now() - start, responses);
    });
  };
  return form;
}

function fieldList({ properties, required }) {
  return Object.entries(properties).flatMap(([name, field]) => {
    const facts = `${required.includes(name) ? "Required" : "Optional"}: ${typeName(field)}.`;
    return [element("dt", "", name), element("dd", "", `${field.description} `, element("span", "faint", facts))];
  });
}

function typeName({ anyOf, enum: values, type, items, properties, minimum, maximum }) {
  if (anyOf) return anyOf.filter((each) => each.type !== "null").map(typeName).join(" or ");
  if (values) return values.map((value) => JSON.stringify(value)).join(" or ");
  if (properties) return `object with ${Object.keys(properties).join(", ")}`;
  if (items) return `list of ${items.anyOf ? `(${typeName(items)})` : typeName(items)}`;
  return type + (minimum === undefined ? "" : ` from ${minimum}`) + (maximum === undefined ? "" : ` to ${maximum}`);
}

// Inside single quotes, a POSIX shell gives no character a meaning but the quote itself.
function command(route, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const address = `curl ${quoted(new URL(route, location).href)}`;
  return body === undefined ? address : `${address} -H 'Content-Type: application/json' --data-raw ${quoted(body)}`;
}

function showReply(box, { ok, status, text }, milliseconds, responses) {
  const reply = parsed(text), whole = reply === undefined ? text : JSON.stringify(reply, null, 2);
  const isCut = whole.length > MAX_SHOWN_CHARACTERS;
  box.querySelector("p").replaceChildren(
    element("b", ok ? "right" : "wrong", `Status ${status}`),
    ` in ${thousands(Math.round(milliseconds))} ms. `,
    ok ? "" : `${responses[status]?.description ?? ""} `,
    isCut ? `The first ${thousands(MAX_SHOWN_CHARACTERS)} characters of ${thousands(whole.length)} are here.` : "",
  );
  box.querySelector("pre").textContent = whole.slice(0, MAX_SHOWN_CHARACTERS);
  copyOnClick(box.querySelector(".copy-reply"), () => whole);
  box.hidden = false;
  box.scrollIntoView({ block: "nearest" });
}

const main = document.querySelector("main");
jobRunner(main)(async (signal) => {
  await fetchModel(signal);
  const { paths, components } = await ask("openapi.json", undefined, signal);
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations)) {
      main.append(routeForm(method.toUpperCase(), path, operation, components.schemas));
    }
  }
});
