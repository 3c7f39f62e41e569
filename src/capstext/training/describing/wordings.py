"""The texts that stand for each label."""

from collections.abc import Sequence

from capstext.data.descriptions import Descriptions
from capstext.data.labels import Label
from capstext.training.label_names import name_of


def wordings_of(label: Label, descriptions: Descriptions) -> list[str]:
    """List a label's descriptions, the first after its name. A mere code may have none."""
    name = name_of(label)
    given: Sequence[str] = descriptions.get(label, ())
    if not given:
        return [name] if name else []
    first, *others = given
    is_named = all(word in first.lower() for word in name.split())
    return [first if is_named else f"{name}: {first}", *others]
