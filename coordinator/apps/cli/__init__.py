"""The `continuum` command."""

import sys


def main() -> None:
    from continuum import ContinuumError, InvalidInput
    from coordinator.apps.cli.app import app

    try:
        app()
    except ContinuumError as error:
        print(f"continuum: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
