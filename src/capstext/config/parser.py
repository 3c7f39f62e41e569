"""The dependency parser."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import OnInit, SettingGroup, Size


class ParserSettings(SettingGroup):
    """The parser that `--tag-column all` trains on a treebank's HEAD and DEPREL."""

    parser_epochs: Annotated[int | None, OnInit.AFRESH] = Field(
        default=None,
        ge=0,
        description="Passes of the parser over the trees; 0 trains none. Unset, it is 15 to 100 by "
        "the data's size, and at most four times any epochs that you set.",
    )
    parser_size: Annotated[Size, OnInit.FIXED] = Field(
        default=112, description="The size of each of the parser's LSTMs."
    )
