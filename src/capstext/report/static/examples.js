// A count or a label in a table opens its cases in a dialogue. Closing that returns the focus.

const dialog = document.querySelector("dialog");

function openExamples(button) {
  const { truth, guess, labels, count } = button.dataset, model = button.closest("section");
  const isRight = !labels && truth === guess;
  const matches = [...model.querySelectorAll(isRight ? ".right-answers li" : ".errors li")].filter((item) =>
    labels
      ? hasLabel(item, "truth", labels) || hasLabel(item, "guess", labels)
      : hasLabel(item, "truth", truth) && hasLabel(item, "guess", guess));
  const copies = matches.map((item) => Object.assign(item.cloneNode(true), { hidden: false }));

  const names = labels ? button.children : matches[0].querySelectorAll(".facts bdi");
  const [one, other] = [...names].map((name) => name.cloneNode(true));
  const title = labels ? ["Errors with ", one] : isRight ? [one, ", predicted rightly"] : ["True ", one, ", predicted ", other];
  dialog.querySelector("h2").replaceChildren(...title);
  dialog.querySelector("output").value = `${copies.length.toLocaleString("en")} of ${count ?? button.textContent}`;
  dialog.querySelector(".note").hidden = isRight;
  dialog.querySelector("ol").replaceChildren(...copies);
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-truth], button[data-labels]");
  if (!button) return;
  button.focus(); // Safari does not focus a button that is clicked
  openExamples(button);
});
dialog.querySelector(".close").addEventListener("click", () => dialog.close());
for (const body of document.querySelectorAll("tbody:has(button)")) moveByArrows(body);
