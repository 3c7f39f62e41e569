// The heading of a column sorts its table, and then reverses the order.

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const rows = [...body.rows].map((row) => {
    const { tagName, textContent: text } = row.cells[heading.cellIndex];
    return { row, text, figure: tagName === "TD" ? parseFloat(text.replaceAll(",", "")) : undefined };
  });
  rows.sort((a, b) => a.figure === undefined
    ? sign * byName(a.text, b.text)
    : isNaN(a.figure) - isNaN(b.figure) || sign * (a.figure - b.figure)); // a dash stays last
  body.append(...rows.map(({ row }) => row));
  // Reading starts again at the top, for the eye and for the Tab key.
  makeTabStop(body, body.querySelector("button"));
  body.closest(".scroll")?.scrollTo({ top: 0 });
  for (const each of heading.parentElement.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const button of document.querySelectorAll("thead button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
