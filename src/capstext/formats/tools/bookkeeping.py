"""Survey and ticket systems export a plain table, with many columns of their own."""

from dataclasses import replace

from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import name_key
from capstext.formats.tables.table import Table
from capstext.formats.tools.tool import Tool


def _tool(name: str, marks: str, others: str) -> Tool:
    """Describe a tool by the columns that only it writes together, and the rest of its own."""

    def matches(table: Table, guidance: Guidance) -> bool:
        return set(map(name_key, table.columns)).issuperset(marks.split())

    def read(table: Table, guidance: Guidance) -> Table:
        own = f"{marks} {others}".split()
        return replace(table, unused=frozenset(c for c in table.columns if name_key(c) in own))

    return Tool(name, matches, read)


QUALTRICS = _tool(
    "qualtrics",
    "responseid recordeddate",
    "startdate enddate status ipaddress progress durationinseconds finished recipientlastname "
    "recipientfirstname recipientemail externalreference locationlatitude locationlongitude "
    "distributionchannel userlanguage qrecaptchascore",
)
SURVEYMONKEY = _tool(
    "surveymonkey",
    "respondentid collectorid",
    "startdate enddate ipaddress emailaddress firstname lastname customdata1",
)
JIRA = _tool(
    "jira",
    "issuekey",
    "issueid comment created updated resolved lastviewed duedate reporter creator assignee "
    "watchers attachment logwork",
)
