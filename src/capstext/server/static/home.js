// The page on which to try the model: a text, its answer, and the explanation of a part of that.

const TOP_LABELS = 20;
const NO_WORDS = "There are no words to read. Type a sentence first.";

const form = document.querySelector("form"), choiceBox = byId("choices"), run = jobRunner(form);

async function answer(text, signal) {
  byId("answer").hidden = byId("explanation").hidden = true;
  if (!/[^\p{White_Space}\p{Cc}\p{Cf}]/u.test(text)) throw new Error(NO_WORDS);
  const { task } = await ask("health", undefined, signal);
  const top_k = task === "classify" ? TOP_LABELS : null;
  const { predictions } = await ask("predict", { texts: [text], top_k }, signal);
  const shown = presentation(predictions[0]);
  if (!shown.choices.length) throw new Error(NO_WORDS);
  showAnswer(shown, (place) => run((signal) => explain(text, shown, place, signal)));
  await explain(text, shown, shown.first, signal);
  byId("verdict").scrollIntoView({ block: "nearest" });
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
  byId("spoken").textContent = [...document.querySelectorAll("h2, h3")].map((title) => title.textContent).join(". ");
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
