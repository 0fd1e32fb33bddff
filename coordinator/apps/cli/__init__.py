"""The `continuum` command.

Every module in `commands/` is found by itself, and adds its commands in `register(app)`:

    from coordinator.apps.cli import output
    from coordinator.apps.cli.frame import Json, Section, Store, command

    def register(app: typer.Typer) -> None:
        command(app, cycle, Section.UPKEEP)

    async def cycle(store: Store, as_json: Json = False) -> None:
        '''Print this profile's cycle.'''
        async with store.coordinator(model=False) as coordinator:
            number = await coordinator.cycle()
        if as_json:
            output.json({"cycle": number})
        else:
            output.say(f"Cycle {number}")

- `frame.command` takes a plain or async function. A parameter named `store` becomes `--url`,
  `--redis-url`, `--namespace`, `--profile`, `--session` and `--embedder`, which also work before
  the command's name and as `CONTINUUM_*` variables.
  One named `filters` becomes `--kind`, `--tag` and the rest. `frame.group` nests commands.
- `Store.memory()` and `Store.coordinator()` open the store. `Store.arguments()` gives the same
  choices as keywords of `ContinuumMemory.open`, for an app that opens it by itself.
- `output` prints. It reads no markup and lets no control character through: `say`, `table` and
  `json` write data to stdout, and `note`, `confirm` and `progress` talk on stderr.
- To fail, raise a `ContinuumError`: `failures` turns it, or an `OSError`, into one line and an
  exit code. Ctrl-C cancels an async command, so its `async with` blocks close.
- `--help` imports every command module, so they import the engine only inside their functions.
"""

import atexit
import gc
import sys

_YOUNG_OBJECTS = 50_000


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not {"--help", "-h"} & set(sys.argv):
        from coordinator.apps.agents import hook_process

        hook_process.run(lambda: hook_process.stores_from(sys.argv[2:]))

    # A command mostly imports. Looking among modules for garbage, then and again as the process
    # ends, would take an eighth of its time.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)

    from coordinator.apps.cli import output
    from coordinator.apps.cli.app import build

    output.prepare_streams()
    build()(prog_name="continuum")
