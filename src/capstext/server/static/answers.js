// Each kind of answer, as the page presents it:
//   verdict    its heading
//   facts      what the figures on the choices are
//   hint       what the choices are for
//   choices    buttons, each with a `name`, `details` to show under it, and the `options` of
//              /explain that it stands for. A tagger's word may also have `columns`
//   first      from the choices that are shown to the one to explain at once
//   tokens     a tagger's words, which differ from the text where several make one token
//   arcs       a parser's, one for each word, as `drawTree` takes them
//   shadings   from a choice and its explanation to what `showShadings` takes

const OTHER_LABELS = 4, UNSURE_ARC = 0.5;
const DEVIATIONS_IN_AN_INTERVAL = 3.3; // of 90%, if errors are normal

function presentation(prediction, model) {
  if (model.number) return ofNumber(prediction);
  return prediction.tags ? ofTags(prediction) : prediction.labels ? ofLabelSet(prediction, model) : ofLabel(prediction);
}

// There is nothing to choose, since a number has no rival.
function ofNumber({ value, low, high, label }) {
  const shown = (number) => rounded(number, high - low);
  return {
    verdict: [`${shown(value)} (${shown(low)} to ${shown(high)})`],
    facts: "Such an interval holds the true number 9 times in 10."
      + (label === undefined ? "" : ` The nearest rating is ${label}.`),
    hint: "",
    choices: [],
    first: () => ({ options: {} }),
    shadings: (_, found) => [{
      title: [`Why ${shown(value)}, where ${shown(found.against)} is usual`],
      figure: (word) => word.contribution,
      unit: (high - low) / DEVIATIONS_IN_AN_INTERVAL || 1,
      blue: ["for a higher number"],
      orange: ["for a lower one"],
    }],
  };
}

function ofLabel({ label, confidence, top }) {
  const rivals = top.filter((each) => each.label !== label).slice(0, OTHER_LABELS);
  return {
    verdict: [named(label), ` (${percent(confidence)})`],
    facts: rivals[0]?.confidence > confidence
      ? "This model favours rare labels, so that it misses fewer. The likeliest others are below."
      : "The next likeliest labels are below.",
    hint: "Choose one to set the answer against it.",
    choices: rivals.map(({ label, confidence }) =>
      ({ name: label, details: [percent(confidence)], options: { against: label } })),
    first: (choices) => choices[0],
    shadings: (_, found) => forAndRatherThan(["Why ", named(found.label)], found),
  };
}

// Each label is a decision of its own, so none is set against another.
function ofLabelSet({ labels, confidences, top }, model) {
  const thresholdOf = (label) => model.thresholds[model.labels.indexOf(label)];
  const given = labels.map((label, place) => ({ label, confidence: confidences[place], isGiven: true }));
  const others = top.filter(({ label }) => !labels.includes(label)).slice(0, OTHER_LABELS);
  const isForced = given.some(({ label, confidence }) => confidence < thresholdOf(label));
  return {
    verdict: labels.length ? labels.flatMap((label) => [", ", named(label)]).slice(1) : ["No label applies"],
    facts: "A label is given (✓) when it reaches its own threshold."
      + (isForced ? " So is the likeliest, since every training text had a label." : ""),
    hint: "Choose any to see why it was, or was not.",
    choices: [...given, ...others].map(({ label, confidence, isGiven }) => ({
      label,
      isGiven,
      name: isGiven ? `✓ ${label}` : label,
      details: [percent(confidence), `threshold ${percent(thresholdOf(label))}`],
      options: { against: label },
    })),
    first: (choices) => choices[0],
    shadings: ({ label, isGiven }, found) => [{
      title: [isGiven ? "Why " : "Why not ", named(label)],
      // A contrast is the difference of two labels' contributions, so it yields the second's.
      figure: (word) => word.contribution - (label === found.label ? 0 : word.contrast),
      ...forAndAgainst(label),
    }],
  };
}

function ofTags({ tokens, tags, confidences, columns, spans, heads, relations, arc_confidences }) {
  // With every column under each word, a sentence would fill several screens.
  const names = Object.keys(columns ?? {});
  const main = names.find((name) => name.toLowerCase() !== "lemma") ?? names[0];
  const cell = (value) => shortened(String(value ?? "_"), 200);
  return {
    verdict: [spans ? counted(spans.length, "span") : counted(tokens.length, "word")],
    tokens,
    spans,
    arcs: heads?.map((head, token) => ({
      word: token + 1,
      head,
      relation: shortened(relations[token]),
      kind: arc_confidences[token] < UNSURE_ARC ? "unsure" : "",
    })),
    facts: main ? `Under each word is its ${main}.` : "",
    hint: "Choose a word to see why it has its tag. The least certain is chosen first.",
    choices: tokens.map((word, token) => ({
      name: shortened(word),
      details: [cell((main ? columns[main] : tags)[token])],
      columns: names.length > 1 ? names.map((name) => [name, cell(columns[name][token])]) : [],
      confidence: confidences[token],
      options: { token },
    })),
    direction: "auto",
    first: (words) => words.reduce((least, each) => (each.confidence < least.confidence ? each : least)),
    shadings: ({ name }, found) =>
      forAndRatherThan(["“", named(name), "” is ", named(found.label), ` (${percent(found.confidence)})`], found),
  };
}

function forAndRatherThan(title, { label, against }) {
  return [
    { title, figure: (word) => word.contribution, ...forAndAgainst(label) },
    {
      title: ["Rather than ", named(against)],
      figure: (word) => word.contrast,
      blue: ["for ", named(label)],
      orange: ["for ", named(against)],
    },
  ];
}

const forAndAgainst = (label) => ({ blue: ["for ", named(label)], orange: ["against it"] });
