"""The simulator's state: one row type for each table. A transport extends sockets and packets."""

from typing import Annotated, Any

import numpy as np
from numba import from_dtype

from dc_gym.host.rounds import FIELDS
from dc_gym.simulator.core.memory import joined, record, row_reader

SIM = record(
    """
    now stray_count timer_count free_packet random_state
    exhausted  # set if a table ran out of rows, which voids the episode
    is_halted  # in mid-step, because Python wants the rounds so far
    hosts ports class_queues switches ways way_ports route_hops impairments  # addresses
    packets sockets segments free_rings flows  # addresses
    processes steps signals log jobs strays lanes lane_events timers  # addresses
    step_start time_limit route_seed routes_by_flow honours_classes has_meters
    mss_bytes frame_bytes window_segments
    rto_min rto_initial delayed_ack min_timeout jiffy_phase has_timer_wheel  # transports' timers
    host_latency host_jitter wake_latency send_gap completion_latency  # the hardware
    stores_and_forwards most_burst_bytes most_queued_packets
    host_count port_count first_switch_port switch_count job_count
    lane_count lane_event_count lane_event_capacity looks_ahead
    timer_capacity log_count log_capacity impairment_count
    packet_count packet_capacity segment_count segment_capacity
    blank_socket socket_count free_socket  # flows take pairs of sockets after a blank one
    first_pooled_hop longest_route
    algorithms settings units rounds members  # addresses, for congestion controls
    round_count round_limit answer_count records_rounds takes_turns gives_hints
    runs_to_end  # a call does not return after one step
    usual_path  # of hosts that no agent steers
    is_lossless ack_bytes reserved_bytes longest_rtt pausing_count is_deadlocked
    ingresses samples slots busy_slots appointments  # addresses, for a lossless fabric
    appointment_count appointment_capacity free_appointment
    shares_links found_link_count crossing_count crossing_capacity free_crossing
    links crossings found_links found_sockets  # addresses, for the flow engine
    """,
    real="""
    queued_byte_ns  # size × time, added as a packet leaves a switch's queue and taken as it joins
    exploration  # the deviation of the noise on a policy's actions
    most_marking_chance  # in a lossless fabric, just below a port's upper threshold
    """,
)

LANE = joined(record("first_key longest_wait last_at ring mask head tail"))  # ring: an address
# A port has a lane for a full frame, and one for a shorter packet.
LANE_FIELDS = ("arrival_lane", "short_arrival_lane", "departure_lane", "short_departure_lane")
WORD, NUMBER = record("value"), record(small="value")
# What a connection knew at the end of a round trip, and did, with 16 binary places.
ROUND = joined(record(small=" ".join(FIELDS["hinted"])), record("at", "action socket flow job"))

HOST = record(
    """
    marked_class  # what its packets carry: its class, if the switches honour that
    priority_class first_port end_port
    inner_port  # to the switch inside its server, or NONE. No cap or counter takes it in
    sent_bytes sent_packets backlog_bytes retransmits ecn_echoes timeouts
    connections busy_connections in_flight_bytes
    packet_ns open_connections job_progress job_left job_age  # what its connections' policy knows
    """,
    real="link_bps cap_bps path rtt_seconds min_rtt_seconds",  # link_bps: of its links together
)

PORT = joined(
    record(  # two cache lines hold all that a packet of the first class needs
        """
        ready_at burst  # the token bucket: when it may next send, and how far it may catch up
        buffer_bytes ecn_threshold_bytes delay
        queue_bytes sent_bytes sent_packets overlimits
        """,
        real="ns_per_byte owed_ns wire_ns_per_byte",
        small="head tail queue_packets buffer_packets lower_packets  # head: of the first class",
    ),
    record(
        tiny=f"""
        down on_host {" ".join(LANE_FIELDS)}
        paused is_called  # by PFC, with a bit for each class; its next departure is in the calendar
        """
    ),
    record(
        """
        drops marks last_arrival lower_bytes last_class_ready_at
        next_switch reverse  # reverse: the port at its link's other end
        ecn_ceiling_bytes pausing_classes pause_counted_at  # in a lossless fabric
        """,
        real="link_bps cap_bps limit_bps pause_seconds",  # limit_bps is a fault's
    ),
)
CLASS_QUEUE = record("queue_bytes", small="head tail queue_packets")  # one of the lower classes'
SWITCH = record("first_port end_port free_bytes")  # of its shared buffer, in a lossless fabric
WAYS = record(small="first count")  # of `sim.way_ports`, from one switch towards another

IMPAIRMENT = record("port rate_bps")  # a link fault in force; a rate of 0 takes the port down

HOP = record(small="port")  # a route is a run of these that ends in NONE

PACKET = joined(
    record(small="next socket receiver hop size_bytes"),
    record(flags=np.int16, priority_class=np.int16),
)
DATA, ECN_CAPABLE, ECN_MARKED, FIRST_TRANSPORT_FLAG = 1, 2, 4, 8  # a packet's flags

ALGORITHM_STATE = np.dtype((np.int64, 16))  # room for a congestion control's own fields
SOCKET = joined(  # an endpoint of any transport
    record(algorithm_state=ALGORITHM_STATE),
    record(  # one cache line holds what every packet needs
        small="""
        peer host link route job flow  # link: the first port of its route
        packets_out queued_packets  # in the network, and of its data in its host's queue
        una nxt  # the first segment that is unacknowledged, and the first that is unsent
        ring ring_mask
        waiter  # the process that is blocked on it
        """,
        tiny="""
        transport algorithm state listening accepted at_end reads_at_once counts_delivery uses_ecn
        throttled  # it waits for room in its host's queue
        wakes_when_drained  # with no acknowledgements, it tells its waiter when no packet is out
        """,
    ),
    record(  # its stream
        """
        written_bytes sent_bytes acked_bytes received_bytes read_bytes wanted_bytes
        receive_window_bytes send_buffer_bytes
        """
    ),
    record(  # what a congestion control sees and sets
        "ssthresh srtt min_rtt full_rtt acked_before next_send_at",
        real="pacing_bytes_per_ns link_bytes_per_ns",  # of data; RoCE tells the latter
        small="""
        cwnd cwnd_credit resent_packets lost_packets
        opening_window  # if its transport starts at the link's rate; else 0
        """,
        tiny="sets_window is_paced is_counted uses_telemetry",
    ),
    size_bytes=640,  # with room for its transport's own fields
)
CLOSED, ESTABLISHED, FIRST_TRANSPORT_STATE = range(3)  # a socket's state

# Windows count segments, as in Linux's congestion control. They lie in a ring for each socket.
SEGMENT = record(
    sent_at=np.int64, serial=np.int32, size_bytes=np.int16, state=np.int8, arrived=np.int8
)
# One of many short connections. Its sockets exist only while it lasts; it ends with a signal.
FLOW = record("start size_bytes end", small="source target signal job algorithm")

PROCESS = record("job step begun until socket next_waiter stopped wake_at wake_queued_at")
STEP = record("operation a b c on_error passes")
SIGNAL = record("count first_waiter logged")
LOG_ENTRY = record("at signal")
JOB = record("""
    status start end wire_bytes delivered_bytes
    last_sent_at timeout_ns  # the latter sums the silences that a time-out ended
    first_socket end_socket in_background
    first_member end_member total_rounds  # of `sim.members`: the hosts that hear of its progress
    progress_signal progress_total  # progress is that signal's count over the total
""")
EVENT = record("at subject")

# For annotations, from which compiled functions get their signatures.
Sim = Annotated[Any, from_dtype(SIM)]
Lane = Annotated[Any, from_dtype(LANE)]
Host = Annotated[Any, from_dtype(HOST)]
Port = Annotated[Any, from_dtype(PORT)]
ClassQueue = Annotated[Any, from_dtype(CLASS_QUEUE)]
Event = Annotated[Any, from_dtype(EVENT)]
Packet = Annotated[Any, from_dtype(PACKET)]
Round = Annotated[Any, from_dtype(ROUND)]
Segment = Annotated[Any, from_dtype(SEGMENT)]
Socket = Annotated[Any, from_dtype(SOCKET)]
Step = Annotated[Any, from_dtype(STEP)]
Ways = Annotated[Any, from_dtype(WAYS)]
Job = Annotated[Any, from_dtype(JOB)]

lane_at = row_reader(LANE)
word_at = row_reader(WORD)
number_at = row_reader(NUMBER)
round_at = row_reader(ROUND)
host_at = row_reader(HOST)
class_queue_at = row_reader(CLASS_QUEUE)
switch_at = row_reader(SWITCH)
ways_at = row_reader(WAYS)
flow_at = row_reader(FLOW)
port_at = row_reader(PORT)
impairment_at = row_reader(IMPAIRMENT)
hop_at = row_reader(HOP)
packet_at = row_reader(PACKET)
segment_at = row_reader(SEGMENT)
socket_at = row_reader(SOCKET)
process_at = row_reader(PROCESS)
step_at = row_reader(STEP)
signal_at = row_reader(SIGNAL)
log_entry_at = row_reader(LOG_ENTRY)
job_at = row_reader(JOB)
event_at = row_reader(EVENT)
sim_at = row_reader(SIM)
