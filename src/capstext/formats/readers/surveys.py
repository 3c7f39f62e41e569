"""Survey tools put their own columns, about each respondent, before the answers."""

from dataclasses import replace

from capstext.formats.parsing.header import name_key
from capstext.formats.request import Request
from capstext.formats.source import Tool
from capstext.formats.table import Table


def _survey(name: str, marks: str, others: str) -> Tool:
    """Describe a tool by the columns that only it writes together, and the rest of its own."""

    def matches(table: Table, request: Request) -> bool:
        return set(map(name_key, table.columns)).issuperset(marks.split())

    def read(table: Table, request: Request) -> Table:
        own = f"{marks} {others}".split()
        return replace(table, unused=frozenset(c for c in table.columns if name_key(c) in own))

    return Tool(name, matches, read)


QUALTRICS = _survey(
    "qualtrics",
    "responseid recordeddate",
    "startdate enddate status ipaddress progress durationinseconds finished recipientlastname "
    "recipientfirstname recipientemail externalreference locationlatitude locationlongitude "
    "distributionchannel userlanguage qrecaptchascore",
)
SURVEYMONKEY = _survey(
    "surveymonkey",
    "respondentid collectorid",
    "startdate enddate ipaddress emailaddress firstname lastname customdata1",
)
