"""What a model remembers of its training file."""

from capstext.config import Record


class Columns(Record):
    """The training file's columns, which are preferred when another file is read."""

    text_columns: tuple[str, ...] = ()
    feature_columns: tuple[str, ...] = ()
    label_column: str | None = None
    tag_column: str | None = None
    more_tag_columns: tuple[str, ...] = ()
    label_separator: str | None = None
    control_type: str | None = None  # of the Label Studio control that gave the labels
    parses: bool = False  # whether the model has learned HEAD and DEPREL too

    @property
    def joint_names(self) -> tuple[str, ...]:
        """Name the columns whose values make up each tag, if there are several."""
        return (self.tag_column or "", *self.more_tag_columns) if self.more_tag_columns else ()

    @property
    def tag_columns(self) -> tuple[str, ...]:
        return self.joint_names or ((self.tag_column,) if self.tag_column else ())
