"""Choose how a model is explained."""

from capstext.outputs.output import Output
from capstext.scoring.explanation.explainer import Explainer, TagExplainer
from capstext.scoring.explanation.row_explainers import NumberExplainer, RowExplainer
from capstext.scoring.explanation.row_terms import RowTerms
from capstext.scoring.explanation.sources import NetworkTerms, TermSource
from capstext.scoring.scorer import Scorer
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork


def network_terms(
    saved: SavedNetwork, scorer: Scorer, output: Output, threads: int
) -> NetworkTerms:
    kind = RowTerms if saved.manifest.rows else NetworkTerms
    return kind(saved, scorer, output, threads)


def explainer_of(manifest: Manifest, source: TermSource) -> Explainer:
    if manifest.number:
        return NumberExplainer(manifest, source)
    if manifest.rows:
        return RowExplainer(manifest, source)
    kind = TagExplainer if manifest.task == "tag" else Explainer
    return kind(manifest, source)
