"""The client of a Continuum server. Importing it loads no engine, so that a hook starts quickly.

Each call's signature, docstring and logic are those of the local class, and the server runs that
method. `calls` lists the ones that it offers.
"""

from coordinator.client.remote import Client, ClientMemory, connect

__all__ = ["Client", "ClientMemory", "connect"]
