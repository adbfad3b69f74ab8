"""How bytes cross the fabric. To add a transport, write its module and list its name here.

A transport defines the hooks that `hooks.py` lists, and `blank_socket(sim)`, the row that each of
its sockets starts from. It keeps fields of its own in the spare room of sockets and packets; see
`memory.extended`.
"""

NAMES = ("tcp", "udp", "roce", "fluid")
