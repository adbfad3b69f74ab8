"""The flow engine: connections get max-min fair shares of their links, in place of packets.

`transports/fluid.py` makes it a transport, so it runs the same programs and counters.
"""
