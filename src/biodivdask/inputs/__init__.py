"""Tables and FIA data, read into one kind of Dataset."""
