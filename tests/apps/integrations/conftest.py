import os

from tests.apps.integrations import NO_TELEMETRY

# Set before the libraries are imported, and inherited by the processes that the tests start.
os.environ |= NO_TELEMETRY
