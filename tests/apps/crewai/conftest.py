import os
import tempfile

from tests.apps.integrations import NO_TELEMETRY

# Set before CrewAI is imported, which reads them, and makes a folder for itself.
_home = tempfile.TemporaryDirectory()
os.environ |= NO_TELEMETRY | {"XDG_DATA_HOME": _home.name}
