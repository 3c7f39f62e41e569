// The model that is being served, which heads each page.

const PAGE_TITLE = document.title;

// Returns what /health says. A reload of the server may have changed that since the last call.
async function fetchModel(signal) {
  const model = await ask("health", undefined, signal);
  const isTagger = model.task === "tag";
  const kind = isTagger ? "tagger" : model.thresholds ? "multi-label classifier" : "classifier";
  byId("model").textContent = model.model;
  byId("kind").textContent = `${kind}, ${counted(model.labels.length, isTagger ? "tag" : "label")}`;
  document.title = `${model.model} – ${PAGE_TITLE}`;
  return model;
}
