// An explanation as shaded words. A long text comes a part at a time, as laying out all of its
// words would hold up the browser.

const TEXT_WORDS = 120, SENTENCE_WORDS = 25;

// Each of `shadings` has a `title`, and `figure`, which gives a word's figure.
function showShadings({ words, token }, shadings) {
  const size = token === null ? TEXT_WORDS : SENTENCE_WORDS, pager = byId("pager");
  const strongest = shadings.map(({ figure }) => placeOfLargest(words.map(figure)));
  const within = (first) => Math.max(Math.min(first, words.length - size), 0);
  let first = within((token ?? strongest[0]) - Math.floor(size / 2));

  function draw() {
    const part = words.slice(first, first + size);
    byId("shadings").replaceChildren(...shadings.flatMap(({ title, figure }, number) => {
      const largest = Math.abs(figure(words[strongest[number]])) || 1;
      return [element("h3", "", ...title), shadedWords(part, words[token], figure, largest)];
    }));
    pager.querySelector("output").value =
      `Words ${thousands(first + 1)} to ${thousands(first + part.length)} of ${thousands(words.length)}`;
  }

  pager.hidden = words.length <= size;
  pager.onclick = ({ target }) => {
    if (!target.matches("button")) return;
    first = within(first + size * Number(target.value));
    draw();
  };
  draw();
}

function shadedWords(words, target, figure, largest) {
  const line = element("p", "words");
  line.dir = "auto";
  words.forEach((word, place) => {
    const mark = element("mark", word === target ? "target" : "", shortened(word.text));
    const value = figure(word);
    mark.style.setProperty("--strength", (value / largest).toFixed(2));
    mark.dataset.figure = (value < 0 ? "" : "+") + value.toFixed(3);
    line.append(place && words[place - 1].end !== word.start ? " " : "", mark);
  });
  return line;
}

function placeOfLargest(figures) {
  return figures.reduce((best, each, place) => (Math.abs(each) > Math.abs(figures[best]) ? place : best), 0);
}
