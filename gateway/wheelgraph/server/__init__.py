"""The server's processes: their sockets, their log and uvicorn's protocols."""
