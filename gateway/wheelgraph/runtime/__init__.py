"""How clients share a worker: its processor time, threads, processes, connections and memory."""
