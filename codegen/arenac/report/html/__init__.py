"""The plan as one web page that works offline."""
