"""What the network of a model of rows reads."""

from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
from capstext.storage.manifest import Manifest
from capstext.text.row_reading import field_weights


def network_corpus(corpus: Corpus, manifest: Manifest) -> Corpus:
    """Clean the texts. Where fields are read apart, each is an example with its row's answer."""
    if not manifest.rows:
        return corpus
    reading = manifest.rows.reading()
    if not manifest.runtime.reads_fields_apart or reading.fields == 1:
        return replace(corpus, inputs=list(map(reading.joined, corpus.texts())))
    fields = [field for text in corpus.texts() for field in reading.fields_of(text)]
    sizes = np.array([len(field.split()) for field in fields]).reshape(len(corpus), reading.fields)
    weights = (field_weights(sizes) * np.array(corpus.weights or [1.0])[:, None]).ravel()
    (filled,) = weights.nonzero()
    return replace(
        corpus.select((filled // reading.fields).tolist()),
        inputs=[fields[place] for place in filled],
        weights=weights[filled].tolist(),
    )
