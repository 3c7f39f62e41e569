"""Bring the manifests of earlier formats up to date. Their other files need no change."""

from typing import Any


def from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Add the facts that format 1 left to be worked out from the task and the preset."""
    config, columns = dict(manifest["config"]), dict(manifest["columns"])
    is_tagger, is_paper = manifest["task"] == "tag", config["preset"] == "paper"
    kinds = {
        "spans": manifest["scheme"],
        "joint tags": columns["more_tag_columns"],
        "tags": is_tagger,
        "label set": manifest["multi_label"],
    }
    runtime: dict[str, Any] = {"averages_pieces": is_paper}
    if config["arch"] != "lstm" and config["preset"] != "accurate":
        runtime["reach"] = config["window"] // 2 if is_paper else sum(config["dilations"])
    if is_tagger:
        runtime["word_style"] = "simplified tokens" if is_paper else "tokens"
    if is_tagger and is_paper and config["arch"] == "capsule":
        runtime |= {"batch_words": 32, "window_words": 256}
    output = next((name for name, holds in kinds.items() if holds), "label")
    return manifest | {"output": output, "runtime": runtime}
