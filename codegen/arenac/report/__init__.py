"""A compilation becomes a text table or an HTML page, in memory."""
