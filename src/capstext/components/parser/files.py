"""A parser's files."""

import io
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from capstext.scoring.sessions import Session
from capstext.storage.arrays import Arrays, packed, unpacked
from capstext.storage.component_files import ComponentFiles
from capstext.text.parsing import SentenceParser

NAME = "parser"
TABLES = "parser.json"
WEIGHTS = "parser.safetensors"  # `--init` reads them all, and prediction only the feature table
ARC_GRAPH = "parser_arcs.onnx"
RELATION_GRAPH = "parser_relations.onnx"
FEATURE_TABLE = "feature_table"

_Names = Annotated[list[str], Field(min_length=1)]
_Weight = Annotated[float, Field(gt=0, lt=1e9)]


class ParserTables(BaseModel, defer_build=True):
    """The shape of parser.json. `SentenceParser` explains each entry."""

    features: list[str]
    relations: _Names
    root_relations: _Names
    inner_relations: _Names
    calibration: tuple[_Weight, _Weight]
    tag_weights: tuple[_Weight, _Weight] | None
    masks_identifiers: bool

    @model_validator(mode="after")
    def _check_relations(self) -> Self:
        if {*self.root_relations, *self.inner_relations} != set(self.relations):
            raise ValueError("each relation must be for the root or for another word")
        return self


def save(
    tables: ParserTables, weights: Arrays, arc_graph: bytes, relation_graph: bytes
) -> ComponentFiles:
    files = {
        TABLES: tables.model_dump_json().encode(),
        WEIGHTS: packed(weights),
        ARC_GRAPH: arc_graph,
        RELATION_GRAPH: relation_graph,
    }
    return ComponentFiles(NAME, files)


def with_tables(saved: ComponentFiles, tables: ParserTables) -> ComponentFiles:
    return ComponentFiles(NAME, {**saved.files, TABLES: tables.model_dump_json().encode()})


def read_tables(saved: ComponentFiles) -> ParserTables:
    return ParserTables.model_validate_json(saved.files[TABLES])


def read_weights(saved: ComponentFiles) -> Arrays:
    return unpacked(saved.files[WEIGHTS])


def exported_files(saved: ComponentFiles) -> dict[str, bytes]:
    """Return the graphs, and the one table that prediction needs, in a form that NumPy reads."""
    table = io.BytesIO()
    np.save(table, read_weights(saved)[FEATURE_TABLE])
    graphs = {name: saved.files[name] for name in (ARC_GRAPH, RELATION_GRAPH)}
    return graphs | {"parser_features.npy": table.getvalue()}


def read(saved: ComponentFiles) -> SentenceParser:
    tables, table = read_tables(saved), read_weights(saved)[FEATURE_TABLE]
    if len(table) != len(tables.features):
        raise ValueError("the parser must have a row for each feature")
    # Its products are too small to share out, so each thread takes a block of sentences.
    arcs, relations = (Session(saved.files[name], 1) for name in (ARC_GRAPH, RELATION_GRAPH))
    return SentenceParser(table, arcs, relations, **dict(tables))
