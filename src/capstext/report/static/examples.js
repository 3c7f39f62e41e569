// A count or a label in a table opens its cases in a dialogue. Closing that returns the focus.

const dialog = document.querySelector("dialog");

function openExamples(button) {
  const { list, places, count } = button.dataset;
  const items = button.closest("section").querySelector(`.${list} ol`).children;
  const copies = places.split(" ").map((place) => Object.assign(items[place].cloneNode(true), { hidden: false }));
  const summary = button.parentElement.querySelector("template");

  dialog.querySelector("h2").replaceChildren(...titleOf(button));
  dialog.querySelector(".summary").replaceChildren(summary?.content.cloneNode(true) ?? "");
  dialog.querySelector("output").value = `${copies.length.toLocaleString("en")} of ${count}`;
  dialog.querySelector(".note").hidden = list !== "errors";
  dialog.querySelector("ol").replaceChildren(...copies);
  dialog.showModal();
  dialog.scrollTop = 0;
}

// A label's button is its name. A count has its labels in the headings of its row and column.
function titleOf(button) {
  const nameIn = (part) => part.querySelector("bdi").cloneNode(true);
  const cell = button.parentElement, table = cell.closest("table"), column = cell.closest(".by-column");
  if (cell.matches("th")) return ["Errors with ", nameIn(button)];
  const [truth, guess = table.tHead.rows[0].cells[cell.cellIndex]] = cell.parentElement.querySelectorAll("th");
  if (button.dataset.list !== "errors") return [nameIn(truth), ", predicted rightly"];
  return [...(column ? [nameIn(column), ": true "] : ["True "]), nameIn(truth), ", predicted ", nameIn(guess)];
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-places]");
  if (!button) return;
  button.focus(); // Safari does not focus a button that is clicked
  openExamples(button);
});
dialog.querySelector(".close").addEventListener("click", () => dialog.close());
for (const body of document.querySelectorAll("tbody:has(button)")) moveByArrows(body);
