"""The Model Context Protocol server: a memory's tools, over stdio or streamable HTTP."""

from importlib.util import find_spec

from continuum import MissingExtra

if find_spec("mcp") is None:
    raise MissingExtra("The MCP server", "mcp")
