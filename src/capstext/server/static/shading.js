// An explanation as shaded words. A long text comes a part at a time, as laying out all of its
// words would hold up the browser.

const TEXT_WORDS = 120, SENTENCE_WORDS = 40;
const NOTABLE_FIGURE = 0.1;

// Each of `shadings` has a `title`, `figure`, which gives a word's figure, and what the `blue` and
// the `orange` words speak for.
function showShadings(explanation, shadings) {
  const { words, token } = explanation, size = token === null ? TEXT_WORDS : SENTENCE_WORDS;
  const strongest = shadings.map(({ figure }) => placeOfLargest(words.map(figure)));
  const least = leastForFullColour(explanation);
  const first = (token ?? strongest[0]) - Math.floor(size / 2);

  turnPages(byId("pager"), { count: words.length, size, first }, (first) => {
    const part = words.slice(first, first + size);
    byId("shadings").replaceChildren(...shadings.flatMap((shading, number) => {
      const largest = Math.abs(shading.figure(words[strongest[number]]));
      return [
        element("h3", "", ...shading.title),
        shadedWords(part, words[token], shading.figure, Math.max(largest, least)),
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

function shadedWords(words, target, figure, fullColour) {
  const line = element("p", "words");
  line.dir = "auto";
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
