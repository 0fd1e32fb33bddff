"""Whole turns with MiniLM on both sides, with no pause between them. Every write is synced."""

import argparse
import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from benchmarks import peers
from benchmarks.turns import processes
from benchmarks.turns.stores import Stores, new_exchanges
from benchmarks.turns.table import PLAYERS, ROWS, Results, history, many_users, one_user
from tests import services


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds `memora`")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, help="the rows to run")
    parser.add_argument("--turns", type=int, default=200, help="in each round; at most 240")
    kept = user_cache_path("continuum", appauthor=False) / "benchmark-stores"
    parser.add_argument("--stores", type=Path, default=kept, help="where SQLite stores are kept")
    parser.add_argument("--rebuild", nargs="+", default=[], help="kept stores to build anew")
    options = parser.parse_args()
    results, exchanges = Results(), new_exchanges(options.data)
    texts = [exchange[0]["content"] for exchange in exchanges]
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        urls = stack.enter_context(services.servers()) or sys.exit("The servers cannot be had.")
        stores = Stores(stack, options.data, options.stores, scratch, urls, options.rebuild)
        peers.silence(scratch)
        stack.callback(results.report)  # also if a late row fails
        if rows := [row for row in PLAYERS if row in options.only]:
            await one_user(results, stores, rows, exchanges, options.turns)
        if "users" in options.only:
            await many_users(results, stores, exchanges, options.turns)
        if "history" in options.only:
            await history(results, stores, options.data, exchanges)
        if "commands" in options.only:
            results.times |= processes.commands(await stores.sqlite("plain"), texts)
        if "hook" in options.only:
            results.times |= processes.hook(await stores.sqlite("large"), texts, scratch)


if __name__ == "__main__":
    asyncio.run(main())
