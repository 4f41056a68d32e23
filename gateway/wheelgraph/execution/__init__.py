"""From the text of a query to its result, within the limits."""
