"""Whole turns, `context` and then `observe`, on aged stores of real text, beside the peers.

`stores` builds the stores and keeps them between runs. `players` has each way to play a turn,
`processes` times the one-shot commands, and `table` has the rows and their aims.
"""
