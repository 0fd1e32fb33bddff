"""The search index that the store keeps for each owner, so that a new process need not build one.

It is derived from the owner's durable entries outside the archive, and can be lost at any time.

- A **piece** has the terms, columns and vectors of a few hundred entries, and never changes. A
  commit that removes an entry's text also drops every piece that lists the entry.
- The **head** lists the pieces, says which of their rows still hold, and names the place in the
  change feed at which that was true. It has no text.

`format.py` packs both. `reading.py` reads them, works out what has changed since, and fills a
segment. `saving.py` writes new pieces and a new head, at the times that `schedule.py` chooses.
"""
