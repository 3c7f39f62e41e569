"""Run the command in this process, which spares a test the seconds of importing torch."""

from typer.testing import CliRunner

from capstext.cli.app import app


def run(*arguments):
    """Return what the command printed to standard output. Its errors are raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
