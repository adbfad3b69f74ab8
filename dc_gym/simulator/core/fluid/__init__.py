"""The flow engine: connections get max-min fair shares of their links, in place of packets.

It is a transport of this core, so it runs the same programs and gives the same counters.
"""
