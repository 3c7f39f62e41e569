// An explanation as shaded words. A long text comes a part at a time, as laying out all of its
// words would hold up the browser.

const TEXT_WORDS = 120, SENTENCE_WORDS = 40;
const SHORT_FIELD_WORDS = 30; // such a column is in every part
const NOTABLE_FIGURE = 0.1;

// Each of `shadings` has a `title`, `figure`, which gives a word's figure, and what the `blue` and
// the `orange` words speak for. A number's has the `unit` against which its figures are judged.
function showShadings(explanation, shadings) {
  const { words, token } = explanation, size = token === null ? TEXT_WORDS : SENTENCE_WORDS;
  const strongest = shadings.map(({ figure }) => placeOfLargest(words.map(figure)));
  const sizes = new Map();
  for (const { field } of words) sizes.set(field, (sizes.get(field) ?? 0) + 1);
  const first = (token ?? strongest[0]) - Math.floor(size / 2);

  turnPages(byId("pager"), { count: words.length, size, first }, (first) => {
    const part = words.filter(({ field }, place) =>
      (first <= place && place < first + size) || sizes.get(field) <= SHORT_FIELD_WORDS);
    byId("shadings").replaceChildren(...shadings.flatMap((shading, number) => {
      const largest = Math.abs(shading.figure(words[strongest[number]]));
      const least = leastForFullColour(explanation) * (shading.unit ?? 1);
      return [
        element("h3", "", ...shading.title),
        ...byField(part).map((own) => shadedWords(own, words[token], shading.figure, Math.max(largest, least))),
        colourKey(shading, largest < least / 5),
      ];
    }));
  });
}

// As in `full_colour_figure` of scoring/explanation/display.py.
function leastForFullColour({ method, words }) {
  return method === "routing" ? Math.min(NOTABLE_FIGURE, 1 / words.length) : NOTABLE_FIGURE;
}

function colourKey({ blue, orange }, isFaint) {
  return element("p", "key faint",
    element("mark", "blue", "Blue"), " speaks ", ...blue, ", and ", element("mark", "orange", "orange"), " ", ...orange, ".",
    isFaint ? " No single word counts for much here." : "");
}

// A row's words come column by column. Any other text's have no `field`, and make one group.
function byField(words) {
  const groups = [];
  for (const word of words) {
    if (!groups.length || groups.at(-1)[0].field !== word.field) groups.push([]);
    groups.at(-1).push(word);
  }
  return groups;
}

function shadedWords(words, target, figure, fullColour) {
  const line = element("p", "words");
  line.dir = "auto";
  if (words[0]?.field !== undefined) line.append(element("bdi", "column", shortened(words[0].field)), " ");
  words.forEach((word, place) => {
    const mark = element("mark", word === target ? "target" : "", shortened(word.text));
    const value = figure(word);
    mark.style.setProperty("--strength", (value / fullColour).toFixed(2));
    mark.dataset.figure = (value < 0 ? "" : "+") + value.toFixed(3);
    line.append(place && words[place - 1].end !== word.start ? " " : "", mark);
  });
  return line;
}

function placeOfLargest(figures) {
  return figures.reduce((best, each, place) => (Math.abs(each) > Math.abs(figures[best]) ? place : best), 0);
}
