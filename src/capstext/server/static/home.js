// The page on which to try the model: a text, its answer, and the explanation of a part of that.

const TOP_LABELS = 20, USUAL_MAX_NOVELTY = 0.95;
const TOO_LARGE = 413, UNSUITABLE = 422;
const NO_WORDS = "There are no words to read. Type a sentence first.";

const form = document.querySelector("form"), choiceBox = byId("choices"), run = jobRunner(form);
const effortChooser = form.querySelector("select");

async function answer(text, signal) {
  byId("answer").hidden = byId("explanation").hidden = true;
  if (!/[^\p{White_Space}\p{Cc}\p{Cf}]/u.test(text)) throw new Error(NO_WORDS);
  const model = await fetchModel(signal);
  showEfforts(model);
  const effort = model.efforts && effortChooser.value, request = { texts: [text], effort };
  const { predictions: [prediction] } = await ask("predict", { ...request, ...extrasOf(model) }, signal);
  const shown = presentation(prediction, { ...model, ...model.efforts?.[effort] });
  if (!shown.choices.length) throw new Error(NO_WORDS);
  showNovelty(prediction.novelty);
  showAnswer(shown, (choice) => run((signal) => explain(request, shown, choice, signal)));
}

// Only a model of several parts has any. The user's choice outlasts a reload of the model.
function showEfforts({ effort, efforts = {} }) {
  const chosen = effortChooser.value || effort;
  byId("effort").hidden = !effort;
  effortChooser.replaceChildren(...Object.entries(efforts).map(([name, { score }]) =>
    new Option(score === null ? name : `${name} (${percent(score)} held out)`, name, false, name === chosen)));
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
  const { explanations: [found] } = await ask("explain", { ...request, ...choice.options }, signal).catch((error) => {
    if (!signal.aborted) byId("explanation").hidden = true; // it is of another choice
    if ([TOO_LARGE, UNSUITABLE].includes(error.status)) withdrawChoices();
    throw error;
  });
  if (!found.words.length) {
    byId("answer").hidden = true;
    throw new Error(NO_WORDS);
  }
  tokens?.forEach((token, number) => (found.words[number].text = token));
  showShadings(found, shadings(choice, found));
  byId("explanation").hidden = false;
  byId("spoken").textContent = [...document.querySelectorAll("h2, #novelty.wrong, h3")].map((title) => title.textContent).join(". ");
  for (const part of [byId("explanation"), hasFocus ? choice.button : byId("verdict")]) part.scrollIntoView({ block: "nearest" });
}

// The server refuses to explain this text, and would for any other choice.
function withdrawChoices() {
  byId("hint").textContent = "The server will not explain this text. Try a part of it.";
  for (const button of choiceBox.children) Object.assign(button, { disabled: true, ariaPressed: null });
}

moveByArrows(choiceBox);
form.onsubmit = (event) => {
  event.preventDefault();
  run((signal) => answer(byId("text").value, signal));
};
byId("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};
effortChooser.onchange = () => byId("text").value && form.requestSubmit();
run(async (signal) => showEfforts(await fetchModel(signal)));
