// The model that is being served, which heads each page.

const PAGE_TITLE = document.title;

// Returns what /health says. A reload of the server may have changed that since the last call.
async function fetchModel(signal) {
  const model = await ask("health", undefined, signal);
  byId("model").textContent = model.model;
  byId("kind").textContent = kindOf(model);
  document.title = `${model.model} – ${PAGE_TITLE}`;
  return model;
}

function kindOf({ task, labels, thresholds, number, targets }) {
  if (targets) return counted(Object.keys(targets).length, "target");
  if (number) {
    const ends = [number.lowest, number.highest].map((end) => rounded(end, number.highest - number.lowest));
    return `numbers from ${ends.join(" to ")}`;
  }
  if (task === "tag") return `tagger, ${counted(labels.length, "tag")}`;
  return `${thresholds ? "multi-label " : ""}classifier, ${counted(labels.length, "label")}`;
}
