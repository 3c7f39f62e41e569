// Lists of cases show a few at first, and may have filters.

const FIRST_CASES = 10, MORE_CASES = 30;

// Whether a case's `truth` or `guess` holds this label's number.
const hasLabel = (item, side, number) => item.dataset[side].split(" ").includes(number);

for (const list of document.querySelectorAll("main .cases")) {
  const items = [...list.querySelector("ol").children];
  const choosers = [...list.querySelectorAll("select")];
  const more = list.querySelector(".more"), count = list.querySelector("output");
  let matches = items;

  const showFirst = (shown) => {
    const visible = new Set(matches.slice(0, shown));
    for (const item of items) item.hidden = !visible.has(item);
    more.hidden = matches.length <= shown;
    if (count) count.value = `${matches.length} of ${items.length}`;
  };

  for (const chooser of choosers) {
    chooser.addEventListener("change", () => {
      matches = items.filter((item) => choosers.every(({ name, value }) => !value || hasLabel(item, name, value)));
      showFirst(FIRST_CASES);
    });
  }
  more.addEventListener("click", () => {
    const next = matches.findIndex((item) => item.hidden);
    showFirst(next + MORE_CASES);
    // The button has moved far down, or is gone, so reading goes on at the first new case.
    matches[next].tabIndex = -1;
    matches[next].focus();
  });
  showFirst(FIRST_CASES);
  list.classList.add("ready");
}
