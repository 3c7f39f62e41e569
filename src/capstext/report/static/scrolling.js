// A table that is cut off at its box's edge must not look whole, least of all a figure in it.

function markOverflow(box) {
  box.classList.toggle("wide", box.scrollWidth > box.clientWidth + 1);
  box.classList.toggle("cut", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
}

// A box in a closed section, or far down the page, has no size until it is shown.
const sizes = new ResizeObserver((changes) =>
  requestAnimationFrame(() => changes.forEach(({ target }) => markOverflow(target.closest(".scroll")))));

for (const box of document.querySelectorAll(".scroll")) {
  for (const part of [box, box.firstElementChild]) sizes.observe(part);
  box.addEventListener("scroll", () => markOverflow(box));
}
