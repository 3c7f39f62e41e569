// The page on which to try the model: a text, its answer, and the explanation of a part of that.

const TOP_LABELS = 20, USUAL_MAX_NOVELTY = 0.95;
const TOO_LARGE = 413, UNSUITABLE = 422;
const NO_WORDS = "There are no words to read. Type a sentence first.";

const form = document.querySelector("form"), choiceBox = byId("choices"), run = jobRunner(form);
const effortChooser = form.querySelector("#effort select");
const targetBox = byId("targets");
let chosenTarget; // it outlasts a new text

async function answer(signal) {
  byId("answer").hidden = byId("explanation").hidden = true;
  if (entered() === undefined) throw new Error(NO_WORDS);
  const model = await showModel(signal), text = entered();
  if (text === undefined) throw new Error(NO_WORDS); // a reload has changed the columns
  const effort = model.efforts && effortChooser.value, request = { texts: [text], effort };
  const { predictions: [prediction] } = await ask("predict", { ...request, ...extrasOf(model) }, signal);
  const presented = (own, facts) => presentation(own, { ...facts, ...facts.efforts?.[effort] });
  const show = (shown, target) =>
    showAnswer(shown, (choice) => run((signal) => explain({ ...request, target }, shown, choice, signal)));
  showNovelty(typeof prediction.novelty === "number" ? prediction.novelty : undefined);
  targetBox.hidden = !model.targets;
  if (model.targets) {
    const targets = Object.entries(model.targets);
    showTargets(new Map(targets.map(([name, facts]) => [name, presented(prediction[name], facts)])), show);
    return;
  }
  const shown = presented(prediction, model);
  if (shown.tokens?.length === 0) throw new Error(NO_WORDS);
  show(shown);
}

async function showModel(signal) {
  const model = await fetchModel(signal);
  showEfforts(model);
  showColumns(model);
  return model;
}

// Each target's answer is on a button, under its name. The chosen one's is explained below.
function showTargets(answers, show) {
  const buttons = new Map([...answers].map(([name, { verdict }]) => {
    const copy = verdict.map((part) => part.cloneNode?.(true) ?? part);
    const button = element("button", "", element("small", "", named(shortened(name))), element("span", "", ...copy));
    button.onclick = () => choose(name);
    return [name, button];
  }));

  function choose(name) {
    const shown = answers.get((chosenTarget = name));
    for (const [each, button] of buttons) button.ariaPressed = each === name;
    makeTabStop(targetBox, buttons.get(name));
    show({ ...shown, verdict: [named(name), ": ", ...shown.verdict] }, name);
  }

  targetBox.replaceChildren(...buttons.values());
  choose(answers.has(chosenTarget) ? chosenTarget : [...answers.keys()][0]);
}

// Only a model of several parts has any. The user's choice outlasts a reload of the model.
function showEfforts({ effort, efforts = {} }) {
  const chosen = effortChooser.value || effort;
  byId("effort").hidden = !effort;
  effortChooser.replaceChildren(...Object.entries(efforts).map(([name, { score }]) =>
    new Option(score === null ? name : `${name} (${percent(score)} held out)`, name, false, name === chosen)));
  byId("new-entities").replaceChildren(...newEntityLines(efforts));
}

// Held-out texts mostly repeat the training data's names, so the scores alone flatter the quick part.
function newEntityLines(efforts) {
  const recalls = Object.entries(efforts).map(([name, { new_recall = {} }]) => [name, new_recall]);
  const kinds = Object.entries(recalls[0]?.[1] ?? {});
  const lines = kinds.filter(([, recall]) => recall !== null).map(([kind]) => [
    "Recall of new ", named(shortened(kind)), ": ",
    recalls.map(([name, ofKind]) => `${name} ${percent(ofKind[kind])}`).join(", "),
  ]);
  if (lines.length < kinds.length) {
    const which = lines.length ? "entities of other kinds" : "held-out entities";
    lines.push([`Too few ${which} were new to compare the efforts on. Quick may miss many more new names.`]);
  }
  if (lines.length) lines.push(["An entity is new if it has a word that training never showed."]);
  return lines.map((parts) => element("div", "", ...parts));
}

// A limit of 1 has the novelty measured, and turns nothing away.
function extrasOf({ options }) {
  const wanted = Object.entries({ top_k: TOP_LABELS, max_novelty: 1 });
  return Object.fromEntries(wanted.filter(([name]) => options.includes(name)));
}

function showNovelty(novelty) {
  const line = byId("novelty"), isOdd = novelty > USUAL_MAX_NOVELTY;
  line.hidden = novelty === undefined;
  line.className = isOdd ? "wrong" : "note";
  line.textContent = line.hidden ? "" : `Novelty ${novelty.toFixed(3)}: ` + (isOdd
    ? `unlike the training data. With a max_novelty of ${USUAL_MAX_NOVELTY} it would be turned away.`
    : `${percent(novelty)} of ordinary texts look more like the training data.`);
}

// A long text's words come a part at a time, and one choice of each part is explained at once.
function showAnswer({ verdict, spans = [], arcs, facts, hint, choices, tokens, first, direction = "ltr" }, choose) {
  byId("verdict").replaceChildren(...verdict);
  byId("facts").textContent = facts;
  choiceBox.dir = direction;
  byId("answer").hidden = false;
  const size = tokens ? SENTENCE_WORDS : choices.length;
  turnPages(byId("word-pager"), { count: choices.length, size, first: 0 }, (start) => {
    const part = choices.slice(start, start + size);
    const spansHere = spans.filter((span) => span.token_end > start && span.token_start < start + size);
    byId("spans").replaceChildren(...spansHere.map(spanItem));
    byId("parse").hidden = !arcs;
    if (arcs) {
      const words = part.map(({ name, details: [tag] }) => ({ text: name, tag: shortened(tag) }));
      drawTree(byId("tree"), { words, above: arcs.slice(start, start + size), before: start });
    }
    byId("hint").textContent = hint;
    choiceBox.replaceChildren(...part.map((choice) => choiceButton(choice, choose)));
    choose(first(part));
  });
}

function spanItem({ text, label, confidence }) {
  return element("li", "", element("b", "", named(shortened(text))), " ", named(label), ` (${percent(confidence)})`);
}

function choiceButton(choice, choose) {
  const details = choice.details.map((each) => element("small", "", named(each)));
  choice.button = element("button", choice.isGiven ? "given" : "", element("span", "", String(choice.name)), ...details);
  choice.button.onclick = () => choose(choice);
  return choice.button;
}

// The buttons stay as they are, so the one that was pressed keeps the focus.
async function explain(request, { tokens, shadings }, choice, signal) {
  const hasFocus = choiceBox.contains(document.activeElement);
  for (const button of choiceBox.children) button.ariaPressed = button === choice.button;
  makeTabStop(choiceBox, choice.button);
  byId("columns").replaceChildren(...(choice.columns ?? []).map(([name, value]) =>
    element("div", "", element("dt", "faint", name), element("dd", "", named(value)))));
  const { explanations: [explained] } = await ask("explain", { ...request, ...choice.options }, signal).catch((error) => {
    if (!signal.aborted) byId("explanation").hidden = true; // it is of another choice
    if ([TOO_LARGE, UNSUITABLE].includes(error.status)) withdrawChoices();
    throw error;
  });
  const found = request.target === undefined ? explained : explained[request.target];
  if (!found.words.length) {
    byId("answer").hidden = true;
    throw new Error(NO_WORDS);
  }
  tokens?.forEach((token, number) => (found.words[number].text = token));
  showShadings(found, shadings(choice, found));
  byId("explanation").hidden = false;
  byId("spoken").textContent = [...document.querySelectorAll("h2, #novelty.wrong, h3")].map((title) => title.textContent).join(". ");
  for (const part of [byId("explanation"), (hasFocus && choice.button) || byId(request.target === undefined ? "verdict" : "targets")]) part.scrollIntoView({ block: "nearest" });
}

// The server refuses to explain this text, and would for any other choice.
function withdrawChoices() {
  byId("hint").textContent = "The server will not explain this text. Try a part of it.";
  for (const button of choiceBox.children) Object.assign(button, { disabled: true, ariaPressed: null });
}

for (const box of [targetBox, choiceBox]) moveByArrows(box);
form.onsubmit = (event) => {
  event.preventDefault();
  run(answer);
};
form.onkeydown = (event) => {
  if (!event.target.matches("textarea") || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};
effortChooser.onchange = () => entered() && form.requestSubmit();
run(showModel);
