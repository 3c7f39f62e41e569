"""`capstext inspect`."""

import json

import capstext
from capstext.cli.options import AsJson, DataFiles, Reading, reads_data


@reads_data
def inspect(data: DataFiles, as_json: AsJson = False, *, reading: Reading) -> None:
    """Show how labelled data is read: its format, columns, labels and first examples."""
    found = capstext.inspect(data, **reading)
    print(json.dumps(found) if as_json else found)
