"""How clients share a worker: its time, threads, child processes, connections and memory.

Other code never says whom its work is for. A request or a shared task sets that in `work.py`, and
the code below it just asks to pause, to run something in a thread or a process, or for a slot.
"""
