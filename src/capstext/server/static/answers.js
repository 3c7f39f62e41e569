// Each kind of answer, as the page presents it:
//   verdict    its heading
//   hint       what the choices are for
//   choices    buttons, each with `lines` to show and the `options` of /explain that it stands for
//   first      the place of the choice to explain at once
//   tokens     a tagger's words, which differ from the text where several make one token
//   shadings   from a choice and its explanation to what `showShadings` takes

const OTHER_LABELS = 4, MAX_TAGGED_WORDS = 1000;

function presentation(prediction) {
  return prediction.tags ? ofTags(prediction) : prediction.labels ? ofLabelSet(prediction) : ofLabel(prediction);
}

function ofLabel({ label, confidence, top }) {
  const rivals = top.filter((each) => each.label !== label).slice(0, OTHER_LABELS);
  return {
    verdict: [named(label), ` (${percent(confidence)})`],
    hint: "The next likeliest. Choose one to see what spoke against it.",
    choices: rivals.map(labelChoice),
    first: 0,
    shadings: (_, found) => forAndRatherThan([], found),
  };
}

// Each label is a decision of its own, so none is set against another.
function ofLabelSet({ labels, confidences, top }) {
  const given = labels.map((label, place) => ({ label, confidence: confidences[place], isGiven: true }));
  const others = top.filter(({ label }) => !labels.includes(label)).slice(0, OTHER_LABELS);
  return {
    verdict: labels.length ? labels.flatMap((label) => [", ", named(label)]).slice(1) : ["No label applies"],
    hint: "Labels with ✓ were given. Choose any to see why it was, or was not.",
    choices: [...given, ...others].map(labelChoice),
    first: 0,
    shadings: ({ label, isGiven }, found) => [{
      title: [isGiven ? "Why " : "Why not ", named(label)],
      // A contrast is the difference of two labels' contributions, so it yields the second's.
      figure: (word) => word.contribution - (label === found.label ? 0 : word.contrast),
    }],
  };
}

function ofTags({ tokens, tags, confidences, columns, spans }) {
  const shown = confidences.slice(0, MAX_TAGGED_WORDS), rows = columns ? Object.values(columns) : [tags];
  const count = spans ? counted(spans.length, "span") : counted(tokens.length, "word");
  const cut = shown.length < tokens.length ? `The first ${counted(shown.length, "word")} are here. ` : "";
  const key = columns ? `Under each word: ${Object.keys(columns).join(", ")}. ` : "";
  return {
    verdict: [count],
    tokens,
    spans: spans?.filter((span) => span.token_start < shown.length),
    hint: `${cut}${key}Choose a word to see why it has its tag. The least certain is chosen first.`,
    choices: shown.map((_, token) => ({
      lines: [shortened(tokens[token]), ...rows.map((row) => shortened(String(row[token] ?? "_"), 200))],
      options: { token },
    })),
    direction: "auto",
    first: shown.indexOf(Math.min(...shown)),
    shadings: ({ lines }, found) => forAndRatherThan(["“", named(lines[0]), "” is "], found),
  };
}

function labelChoice({ label, confidence, isGiven = false }) {
  const lines = [isGiven ? `✓ ${label}` : label, percent(confidence)];
  return { label, isGiven, lines, options: { against: label } };
}

function forAndRatherThan(subject, { label, confidence, against }) {
  const title = subject.length ? [...subject, named(label), ` (${percent(confidence)})`] : ["Why ", named(label)];
  return [
    { title, figure: (word) => word.contribution },
    { title: ["Rather than ", named(against)], figure: (word) => word.contrast },
  ];
}

const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
