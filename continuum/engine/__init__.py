"""One open memory at work: its connections, its reads and writes across tiers, and its upkeep.

`runtime` opens and closes the parts, `storage` is the API that the layers above call, and `hooks`
lists the calls that run back upwards. `reader` and `writer` do the work across the tiers.

It may import `search`, `graph`, `formats`, `stores`, `support` and `model`.
"""
