// Draws a sentence's dependency tree, as arcs over its words. Strings always become text.

const TREE = { wordSize: 15, smallSize: 12, level: 22, gap: 14, foot: 5, margin: 8 }; // in pixels
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

// `words` have a `text` and a `tag`. An arc has its `word` and its `head`, which count from 1 with
// 0 for the root, its `relation`, and perhaps a `kind`, which becomes its class. The arcs `below`
// hang under the words. `before` counts the sentence's words that are left out at its start.
function drawTree(box, { words, above, below = [], before = 0 }) {
  const [upper, lower] = [above, below].map((arcs) => stackedArcs(arcs, before, words.length));
  const { centres, width } = wordPlaces(box, words, [...upper, ...lower]);
  const heightOf = (arcs) => TREE.level * Math.max(0, ...arcs.map((arc) => arc.level)) + TREE.margin;
  const top = heightOf(upper) + TREE.margin, bottom = top + 2 * TREE.level - TREE.foot;

  const height = bottom + heightOf(lower) + (lower.length && TREE.margin);
  const picture = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  const drawn = [
    ...upper.map((arc) => arcParts(arc, centres, top, -1)),
    ...lower.map((arc) => arcParts(arc, centres, bottom, 1)),
  ];
  // The relations come last, so that no line crosses one.
  picture.append(...drawn.map(([line]) => line), ...drawn.map(([, relation]) => relation));
  words.forEach(({ text, tag }, place) => picture.append(
    svgText(text, "word", centres[place], top + 12, TREE.wordSize),
    svgText(tag, "tag", centres[place], top + 29, TREE.smallSize),
  ));
  picture.setAttribute("aria-hidden", "true");
  Object.assign(box, { tabIndex: 0, role: "img", ariaLabel: treeInWords(words, upper, lower) });
  box.dir = isRightToLeft(words) ? "rtl" : "ltr"; // so that it scrolls from the first word
  box.replaceChildren(picture);
}

function isRightToLeft(words) {
  const letters = words.flatMap(({ text }) => text.match(/\p{L}/u) ?? []);
  return 2 * letters.filter((letter) => RIGHT_TO_LEFT.test(letter)).length > letters.length;
}

// Gives each arc its ends among the shown words, and a level above every shorter arc that it meets.
function stackedArcs(arcs, before, count) {
  const placed = arcs.map(({ word, head, relation, kind = "" }) => {
    const to = word - before - 1, from = head - before - 1;
    if (from >= 0 && from < count) return { to, from, relation, kind };
    // The root's arc, and one from a word that is not shown, come straight from above.
    return { to, from: to, relation: head ? `${relation} of word ${head}` : relation, kind };
  });
  const length = ({ from, to }) => Math.abs(from - to) || count;
  const levels = Array(2 * count).fill(0); // of each word, and of the gap after it
  for (const arc of placed.toSorted((one, other) => length(one) - length(other))) {
    const [left, right] = [Math.min(arc.from, arc.to), Math.max(arc.from, arc.to)];
    const covered = left === right ? [Math.max(2 * left - 1, 0), 2 * left + 2] : [2 * left + 1, 2 * right];
    arc.level = 1 + Math.max(...levels.slice(...covered));
    levels.fill(arc.level, ...covered);
  }
  return placed;
}

// Measures on a canvas, since text in a hidden box has no size.
function wordPlaces(box, words, arcs) {
  const ruler = document.createElement("canvas").getContext("2d");
  function widthOf(text, size) {
    ruler.font = `${size}px ${getComputedStyle(box).fontFamily}`;
    return ruler.measureText(text).width;
  }

  const widths = words.map(({ text, tag }) => Math.max(widthOf(text, TREE.wordSize), widthOf(tag, TREE.smallSize)));
  const centres = [];
  const roomFor = (arc) => widthOf(arc.relation, TREE.smallSize);
  for (const arc of arcs) if (arc.from === arc.to) widths[arc.to] = Math.max(widths[arc.to], roomFor(arc));
  widths.forEach((width, place) => {
    const afterWord = place ? centres[place - 1] + widths[place - 1] / 2 + TREE.gap : TREE.margin;
    const ending = arcs.filter(({ from, to }) => from !== to && Math.max(from, to) === place);
    const afterRelations = ending.map((arc) => centres[Math.min(arc.from, arc.to)] + roomFor(arc) + 2 * TREE.gap);
    centres.push(Math.max(afterWord + width / 2, ...afterRelations));
  });
  const width = Math.ceil(centres.at(-1) + widths.at(-1) / 2 + TREE.margin);
  return { width, centres: isRightToLeft(words) ? centres.map((centre) => width - centre) : centres };
}

// Returns an arc's arrow and its relation. `side` is -1 above the words, and 1 below them.
function arcParts({ from, to, relation, kind, level }, centres, base, side) {
  const way = Math.sign(centres[to] - centres[from]), bend = TREE.foot;
  const start = centres[from] + way * TREE.foot, end = centres[to], far = base + side * level * TREE.level;
  const line = way
    ? `M${start} ${base}V${far - side * bend}q0 ${side * bend} ${way * bend} ${side * bend}`
      + `H${end - way * bend}q${way * bend} 0 ${way * bend} ${-side * bend}`
    : `M${end} ${far}`;
  const arrow = svgElement("g", { class: `arc ${kind}` });
  arrow.append(
    svgElement("path", { class: "line", d: `${line}V${base + side * 6}` }),
    svgElement("path", { d: `M${end} ${base}l-3.5 ${side * 7}h7z` }),
  );
  return [arrow, svgText(relation, `relation ${kind}`, (start + end) / 2, far, TREE.smallSize)];
}

function treeInWords(words, upper, lower) {
  const said = (arcs) => arcs.map(({ from, to, relation }) =>
    `${words[to].text}: ${relation}${from === to ? "" : ` of ${words[from].text}`}`).join("; ");
  return `Tree. ${said(upper)}.${lower.length ? ` Right would be ${said(lower)}.` : ""}`;
}

function svgElement(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  return made;
}

function svgText(text, className, x, y, size) {
  const made = svgElement("text", { class: className, x, y, "font-size": size });
  made.textContent = text;
  return made;
}
