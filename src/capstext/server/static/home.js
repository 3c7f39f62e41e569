// The page on which to try the model: a text, its answer, and the explanation of a part of that.

const TOP_LABELS = 20, USUAL_MAX_NOVELTY = 0.95, UNSUITABLE = 422;
const NO_WORDS = "There are no words to read. Type a sentence first.";

const form = document.querySelector("form"), choiceBox = byId("choices"), run = jobRunner(form);

async function answer(text, signal) {
  byId("answer").hidden = byId("explanation").hidden = true;
  if (!/[^\p{White_Space}\p{Cc}\p{Cf}]/u.test(text)) throw new Error(NO_WORDS);
  const { predictions: [prediction] } = await predict(text, signal);
  const shown = presentation(prediction);
  if (!shown.choices.length) throw new Error(NO_WORDS);
  showNovelty(prediction.novelty);
  showAnswer(shown, (place) => run((signal) => explain(text, shown, place, signal)));
  await explain(text, shown, shown.first, signal);
  byId("verdict").scrollIntoView({ block: "nearest" });
}

// A limit of 1 turns nothing away. A model that cannot measure novelty refuses it.
async function predict(text, signal) {
  const { task } = await ask("health", undefined, signal);
  if (task !== "classify") return ask("predict", { texts: [text] }, signal);
  const request = { texts: [text], top_k: TOP_LABELS };
  return ask("predict", { ...request, max_novelty: 1 }, signal).catch((error) => {
    if (error.status !== UNSUITABLE) throw error;
    return ask("predict", request, signal);
  });
}

function showNovelty(novelty) {
  const line = byId("novelty"), isOdd = novelty > USUAL_MAX_NOVELTY;
  line.hidden = novelty === undefined;
  line.className = isOdd ? "wrong" : "note";
  line.textContent = line.hidden ? "" : `Novelty ${novelty.toFixed(3)}: ` + (isOdd
    ? `unlike the training data. With a max_novelty of ${USUAL_MAX_NOVELTY} it would be turned away.`
    : `${percent(novelty)} of ordinary texts look more like the training data.`);
}

function showAnswer({ verdict, spans = [], hint, choices, direction = "ltr" }, choose) {
  byId("verdict").replaceChildren(...verdict);
  byId("spans").replaceChildren(...spans.map(({ text, label, confidence }) =>
    element("li", "", element("b", "", named(shortened(text))), " ", named(label), ` (${percent(confidence)})`)));
  byId("hint").textContent = hint;
  choiceBox.dir = direction;
  choiceBox.replaceChildren(...choices.map(({ lines: [name, ...details], isGiven }, place) => {
    const lines = [element("span", "", String(name)), ...details.map((each) => element("small", "", named(each)))];
    const button = element("button", isGiven ? "given" : "", ...lines);
    button.onclick = () => choose(place);
    return button;
  }));
  byId("answer").hidden = false;
}

// The buttons stay as they are, so the one that was pressed keeps the focus.
async function explain(text, { choices, tokens, shadings }, place, signal) {
  const buttons = [...choiceBox.children], choice = choices[place];
  buttons.forEach((button, number) => button.setAttribute("aria-pressed", number === place));
  makeTabStop(choiceBox, buttons[place]);
  const { explanations: [found] } = await ask("explain", { texts: [text], ...choice.options }, signal).catch((error) => {
    if (!signal.aborted) byId("explanation").hidden = true; // it is of another choice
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
  for (const part of [byId("explanation"), buttons[place]]) part.scrollIntoView({ block: "nearest" });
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
