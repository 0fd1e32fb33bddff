"""How a batch becomes one SQL transaction. `plan.py` decides, and `transaction.py` writes."""
