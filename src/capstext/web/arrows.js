// Makes a box of many buttons one stop for the Tab key, inside which the arrow keys move.
function moveByArrows(box) {
  const buttons = () => [...box.querySelectorAll("button")];

  // The closest button of the nearest line below (side 1) or above (side -1).
  function across(from, side) {
    const here = from.getBoundingClientRect();
    let best, least = Infinity;
    for (const button of buttons()) {
      const there = button.getBoundingClientRect();
      const gap = side > 0 ? there.top - here.bottom : here.top - there.bottom;
      const distance = 1e4 * Math.round(gap) + Math.abs(there.left - here.left);
      if (gap > -1 && distance < least) [best, least] = [button, distance];
    }
    return best;
  }

  box.addEventListener("focusin", ({ target }) => makeTabStop(box, target));
  box.addEventListener("keydown", (event) => {
    const all = buttons(), place = all.indexOf(event.target);
    const forward = getComputedStyle(box).direction === "rtl" ? -1 : 1;
    const next = {
      ArrowRight: () => all[place + forward],
      ArrowLeft: () => all[place - forward],
      ArrowDown: () => across(event.target, 1),
      ArrowUp: () => across(event.target, -1),
      Home: () => all[0],
      End: () => all.at(-1),
    }[event.key];
    if (!next || place < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    next()?.focus();
  });
  makeTabStop(box, buttons()[0]);
}

function makeTabStop(box, chosen) {
  if (!chosen?.matches("button")) return;
  for (const button of box.querySelectorAll("button")) button.tabIndex = button === chosen ? 0 : -1;
}
