"""The default method: describe all the data by a mixture, then decide which parts are groups."""
