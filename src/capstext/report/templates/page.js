const FIRST = 10, STEP = 30;

for (const list of document.querySelectorAll(".cases")) {
  const items = [...list.querySelectorAll("li")];
  const choosers = [...list.querySelectorAll("select")];
  const more = list.querySelector("button"), count = list.querySelector("output");
  let shown = FIRST;

  const update = () => {
    const matches = items.filter((item) =>
      choosers.every(({ name, value }) => !value || item.dataset[name].split(" ").includes(value)));
    items.forEach((item) => (item.hidden = true));
    matches.slice(0, shown).forEach((item) => (item.hidden = false));
    more.hidden = matches.length <= shown;
    if (count) count.value = `${matches.length} of ${items.length}`;
  };

  more.addEventListener("click", () => { shown += STEP; update(); });
  list.addEventListener("change", () => { shown = FIRST; update(); });
  update();
}
