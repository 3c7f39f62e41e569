"""The style and script that the report and the server's pages share."""
