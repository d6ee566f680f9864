"""MCP servers as the harness meets them."""

from support.sweeps import server


def test_a_server_that_speaks_only_the_newest_protocol_is_listed(project):
    project.configure(server=server("modern"))
    assert "2 tools: search, callers" in project.call("doctor").stdout
