"""The US Forest Inventory and Analysis database."""
