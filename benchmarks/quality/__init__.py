"""What users get from `context` and `observe`, measured over whole lives on default settings.

`lives.py` reads the public sets, `playing.py` lives them through, and `__main__.py` prints the
figures beside a plain baseline and the committed `reference.json`.
"""
