// Building the page. Strings always become text, never markup.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const thousands = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

// Writes a number with the decimals that show a hundredth of `range`.
function rounded(number, range) {
  const decimals = 2 - Math.floor(Math.log10(range || Math.abs(number) || 1));
  return number.toLocaleString("en", { maximumFractionDigits: Math.min(Math.max(decimals, 0), 20) });
}

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// <bdi> keeps a right-to-left name from reordering what stands beside it.
const named = (label) => element("bdi", "", String(label));

function shortened(text, most = 60) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

// Sets up a row of an Earlier button, a Later button and an <output>, which goes through `count`
// words `size` at a time, starting at `first`. `show` takes the place of a part's first word.
function turnPages(pager, { count, size, first }, show) {
  function turnTo(place) {
    first = Math.max(Math.min(place, count - size), 0);
    const last = Math.min(first + size, count);
    pager.querySelector("output").value = `Words ${thousands(first + 1)} to ${thousands(last)} of ${thousands(count)}`;
    show(first);
  }

  pager.hidden = count <= size;
  pager.onclick = ({ target }) => target.matches("button") && turnTo(first + size * Number(target.value));
  turnTo(first);
}
