"""Where records are kept: the process's cache (`fast`), Redis, and SQL (SQLite or Postgres).

The stores know records and the links between them. What a link means is in `model/links.py`. This
package may import `support`, `model` and `text`.

Four words recur. A *durable* record is in the slow tier or beyond, and always in SQL. A *draft* is
a fast or medium record, which may lie over a durable one with the same key. A *stamp* is a number
from one SQL sequence, never from a clock, and is a record's `version`. A *floor* is a tombstone: a
stamp that hides every older record. For each key the highest stamp wins, in whichever store it is.
That is how the promises of `docs/promises.md` are kept:

- Get: a fast hit returns at once. Otherwise Redis and SQL are read together, and the higher stamp
  wins. SQL is read again if Redis has a draft, or has removed one since the last get.
- Fast put: it is stamped just above the last stamp that its process saw.
- Medium put: it goes to Redis. If Redis fails, it becomes a draft row in SQL with the same stamp.
- Durable put, delete, transaction: one SQL commit, under its namespace's lock. A transaction's
  medium writes are draft rows. Redis is brought up to date afterwards, and again by sweeps.
- A new durable key on Postgres: one statement, which lands only if no other commit has come since
  the last one that the writer knows of. Otherwise it takes the lock like any write.
- A write that is held up in the network: it has its stamp already, or lands only if nothing has
  been written since it was sent. So it never buries a write that came after its caller gave up.
- Any other small batch on Postgres, but for a delete: it reads without the lock, and writes in one
  statement on the same condition.
- Many writers: a process's writes to one namespace wait in a queue, and those to different keys
  share the next commit. Each has its own outcome. A cancelled write leaves the queue, unless its
  commit has begun.
- Delete: it leaves a floor under a hash of the key. `erase` leaves one for all that a writer wrote.
- Old floors: after `tombstone_retention`, a sweep folds them into one for the namespace, which
  hides every older draft outside SQL. Live Redis drafts under it are first copied into SQL, and it
  stays under the fast drafts of running processes.
- Promotion: it keeps the stamp, writes the destination, and removes the source only if that is no
  newer.
- `if_version`: it is checked in SQL under the lock, and stamped just above the version that it
  read.
- Read counts: they change only the row with the matching stamp, and never insert.
- Lost commit reply: the writer looks for its commit in the change feed before it tries again.
- Migration: it renames the sequence, so a running process of an older release gets no stamp.
- Restart, failover, restore: the sequence skips past the stamps that Redis or a live process may
  hold.

The lock and the change feed are for each namespace, not each owner, because a transaction can span
owners, and a search then has one feed to pull.
"""
