// Building the page. Strings always become text, never markup.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const thousands = (count) => count.toLocaleString("en");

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
