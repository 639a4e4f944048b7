"""Files: atomic writes, checksummed archives of arrays, and tables as people save them."""
