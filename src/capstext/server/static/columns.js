// The form's inputs: one box for a text, or one input for each column of a model that reads several.

const hasColumns = (model) => model.columns?.length > 1;
const hasWords = (text) => /[^\p{White_Space}\p{Cc}\p{Cf}]/u.test(text);

let columnInputs = new Map(), shownColumns;

// What has been typed outlasts a reload of the model, in the columns that it still has.
function showColumns(model) {
  const names = hasColumns(model) ? model.columns : [], layout = JSON.stringify([names, model.features]);
  byId("left-out").textContent = model.left_out ? `The model leaves out ${model.left_out.join(", ")}.` : "";
  if (layout === shownColumns) return;
  const earlier = columnInputs, hadFocus = document.activeElement === byId("text");
  shownColumns = layout;
  columnInputs = new Map(names.map((name) => [name, inputFor(name, model)]));
  for (const [name, input] of columnInputs) input.value = earlier.get(name)?.value ?? "";
  byId("one-text").hidden = names.length > 0;
  byId("cells").replaceChildren(...[...columnInputs].map(([name, input]) =>
    element("label", input.matches("textarea") ? "field" : "", named(name), " ", input)));
  if (hadFocus) columnInputs.get(names[0])?.focus();
}

function inputFor(name, { fields, features, main_field }) {
  if (fields.includes(name)) {
    return Object.assign(element("textarea"), { rows: name === main_field ? 3 : 2, dir: "auto" });
  }
  const { kind, values } = features[name];
  if (kind === "number") return Object.assign(element("input"), { type: "number", step: "any" });
  const choices = values.filter(Boolean).map((value) => new Option(shortened(value), value));
  return element("select", "", new Option("(blank)", ""), ...choices);
}

// Returns a text or a record, as the server takes it, or undefined if nothing has been entered.
function entered() {
  if (!columnInputs.size) return hasWords(byId("text").value) ? byId("text").value : undefined;
  if (![...columnInputs.values()].some((input) => hasWords(input.value))) return undefined;
  const cellOf = (input) => (input.type === "number" && input.value ? input.valueAsNumber : input.value);
  return Object.fromEntries([...columnInputs].map(([name, input]) => [name, cellOf(input)]));
}
