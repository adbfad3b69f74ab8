"""One step of a network as a picture: the map on the left, the clock and the jobs on the right."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from dc_gym.backend import Counters
from dc_gym.drawing.positions import node_positions
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.units import rate_text

WIDTH, HEIGHT = 864, 480  # multiples of 16, which every video encoder takes
PAPER, INK, FAINT, IDLE = "#ffffff", "#1c2430", "#5f6b7a", "#d9dee5"
QUEUE, DROP, CAP, WARNING = "#f0a020", "#d62839", "#1b9e77", "#8a4b00"

_MAP_SIZE, _MARGIN = (624, 448), 34
_SMOOTHING = 2  # Pillow's lines are jagged, so the map is drawn this much larger and shrunk
_PANEL_LEFT, _PANEL_RIGHT, _JOBS_TOP, _JOB_HEIGHT, _MAX_JOBS = 644, 848, 140, 37, 8
_MAX_LABELS = 32
_SIDES = np.array([(math.sin(n * math.tau / 8), math.cos(n * math.tau / 8)) for n in range(8)])
_BELOW, _RIGHT = 0, 2
_JOB_COLOURS = {"finished": CAP, "failed": DROP, "timed_out": DROP}
_USE_COLOURS = [
    tuple(map(round, colour))
    for colour in np.linspace((217, 222, 229), (16, 78, 170), 101).tolist()
]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _short(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most - 3]}..."


def _box(x: float, y: float, radius: float) -> tuple[float, float, float, float]:
    return x - radius, y - radius, x + radius, y + radius


class Painter:
    """Draws what stays the same once, and the rest for each step."""

    def __init__(self, scenario: Scenario, simulated: bool) -> None:
        self.scenario, topology = scenario, scenario.topology
        extent = np.array(_MAP_SIZE) - 2 * _MARGIN
        self._at = {
            node: (np.array(position) * extent + _MARGIN) * _SMOOTHING
            for node, position in node_positions(topology).items()
        }
        self._radius = _SMOOTHING * min(max(220 / len(topology.hosts), 2), 10)
        # Each direction of a link is the half of it that starts at its sender.
        ports = topology.ports + topology.uplinks
        starts = np.array([self._at[port.node] for port in ports])
        halves = (np.array([self._at[port.peer] for port in ports]) - starts) / 2
        # A GPU's inner link has no counter, so its switch's port takes all of that link.
        reach = np.array([[1 + port.link.is_inner] for port in ports])
        self._lines = np.hstack((starts, starts + reach * halves)).tolist()
        # A queue grows along that half, from the edge of its switch.
        hidden = np.minimum(self._radius / (np.hypot(*halves.T) + 1e-9), 0.5)[:, None]
        self._queue_starts, self._queue_spans = starts + hidden * halves, (0.85 - hidden) * halves
        self._rates_bps = np.array([port.link.rate_bps for port in ports])
        self._map = self._empty_map()
        self._page = self._empty_page(simulated)

    def paint(self, before: Counters, after: Counters) -> NDArray[np.uint8]:
        network, page = self._map.copy(), self._page.copy()
        self._draw_links(ImageDraw.Draw(network), before, after)
        self._draw_nodes(ImageDraw.Draw(network), after)
        page.paste(network.reduce(_SMOOTHING))
        self._draw_panel(ImageDraw.Draw(page), before, after)
        return np.array(page)

    def _empty_map(self) -> Image.Image:
        image = Image.new("RGB", (_MAP_SIZE[0] * _SMOOTHING, _MAP_SIZE[1] * _SMOOTHING), PAPER)
        draw, topology, font = ImageDraw.Draw(image), self.scenario.topology, _font(11 * _SMOOTHING)
        centres = np.array(list(self._at.values()))
        for nodes in (topology.hosts, topology.switches):
            for node in nodes if len(nodes) <= _MAX_LABELS else ():
                place, text = self._label_place(node), _short(node, 9)
                box = draw.textbbox(place, text, font, anchor="mm")
                if not ((centres > box[:2]) & (centres < box[2:])).all(axis=1).any():
                    draw.text(place, text, FAINT, font, anchor="mm")  # where it hides no node
        return image

    def _label_place(self, node: str) -> tuple[float, float]:
        """Beside the node and clear of its links, on the same side as its neighbours' if it can."""
        topology = self.scenario.topology
        links = np.array([self._at[port.peer] for port in topology.ports_of[node]]) - self._at[node]
        links /= np.linalg.norm(links, axis=1, keepdims=True) + 1e-9
        crowding = (_SIDES @ links.T).max(axis=1).round(2)  # the cosine to the nearest link
        usual, tolerated = (_BELOW, 0.0) if node in topology.host_index else (_RIGHT, 0.9)
        side = _SIDES[usual if crowding[usual] < tolerated else crowding.argmin()]
        reach = self._radius + _SMOOTHING * np.array([4 + 3 * min(len(node), 9), 9])
        x, y = self._at[node] + side * reach
        return x, y

    def _empty_page(self, simulated: bool) -> Image.Image:
        image = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
        draw, font, y = ImageDraw.Draw(image), _font(12), HEIGHT - 17
        draw.line((_PANEL_LEFT - 14, 16, _PANEL_LEFT - 14, _MAP_SIZE[1] - 8), IDLE)
        label, colour = ("SIMULATED", WARNING) if simulated else ("EMULATED", FAINT)
        draw.text((_PANEL_LEFT, 16), label, colour, _font(14))
        jobs = self.scenario.jobs
        for index, job in enumerate(jobs[:_MAX_JOBS]):
            draw.text(
                (_PANEL_LEFT, _JOBS_TOP + index * _JOB_HEIGHT), _short(job.name, 18), INK, font
            )
        if len(jobs) > _MAX_JOBS:
            top = _JOBS_TOP + _MAX_JOBS * _JOB_HEIGHT
            draw.text((_PANEL_LEFT, top), f"and {len(jobs) - _MAX_JOBS} more", FAINT, font)
        for x in range(51):
            draw.line((20 + x, y - 2, 20 + x, y + 2), _USE_COLOURS[2 * x])
        draw.line((290, y, 316, y), QUEUE, 7)
        draw.ellipse(_box(470, y, 6), DROP)
        draw.ellipse(_box(610, y, 7), PAPER, CAP)
        draw.pieslice(_box(610, y, 7), -90, 150, CAP)
        legend = {
            78: "link use, on its sender's half",
            324: "queue, of its buffer",
            483: "drops in this step",
            624: "host's cap, of its link rate",
        }
        for x, text in legend.items():
            draw.text((x, y), text, FAINT, font, anchor="lm")
        return image

    def _draw_links(self, draw: ImageDraw.ImageDraw, before: Counters, after: Counters) -> None:
        sent_bytes = np.concatenate(
            (
                after.port_sent_bytes - before.port_sent_bytes,
                after.host_sent_bytes - before.host_sent_bytes,
            )
        )
        use = 8 * sent_bytes / ((after.seconds - before.seconds) or 1) / self._rates_bps
        percent = (100 * use.clip(0, 1)).round().astype(int)
        thickest = max(self._radius / 2, 3)
        widths = (thickest * (0.35 + 0.0065 * percent)).round().astype(int).tolist()
        for port in percent.argsort().tolist():  # the busiest on top
            draw.line(self._lines[port], _USE_COLOURS[percent[port]], widths[port])
        fill = (after.port_queue_bytes / self.scenario.topology.port_buffers_bytes).clip(0, 1)
        queued = np.flatnonzero(fill)
        starts, spans = self._queue_starts[queued], self._queue_spans[queued]
        for line in np.hstack((starts, starts + fill[queued, None] * spans)).tolist():
            draw.line(line, QUEUE, round(1.6 * thickest))
        drops = after.port_drops - before.port_drops
        for port in np.flatnonzero(drops > 0).tolist():
            x, y = self._queue_starts[port] + self._queue_spans[port]
            radius = thickest * min(1 + 0.5 * math.log10(drops[port]), 2.5)
            draw.ellipse(_box(x, y, radius), DROP)

    def _draw_nodes(self, draw: ImageDraw.ImageDraw, now: Counters) -> None:
        topology = self.scenario.topology
        for switch in topology.switches:
            x, y = self._at[switch]
            draw.rectangle(_box(x, y, 0.8 * self._radius), INK)
        caps = (now.host_cap_bps / topology.host_rates_bps).tolist()
        for host, cap in zip(topology.hosts, caps, strict=True):
            x, y = self._at[host]
            draw.ellipse(box := _box(x, y, self._radius), PAPER, CAP, _SMOOTHING)
            draw.pieslice(box, -90, 360 * cap - 90, CAP)

    def _draw_panel(self, draw: ImageDraw.ImageDraw, before: Counters, after: Counters) -> None:
        delivered_bytes = (after.host_received_bytes - before.host_received_bytes).sum()
        delivered_bps = 8 * delivered_bytes / ((after.seconds - before.seconds) or 1)
        decimals = 3 if after.scenario.step_seconds >= 1e-3 else 6
        draw.text((_PANEL_LEFT, 36), f"{after.seconds:.{decimals}f} s", INK, _font(28))
        draw.text((_PANEL_LEFT, 78), f"{rate_text(delivered_bps)} delivered", INK, _font(14))
        drops = after.port_drops.sum()
        draw.text(
            (_PANEL_LEFT, 99), f"{drops:,.0f} drops so far", DROP if drops else INK, _font(14)
        )
        for index, job in enumerate(after.jobs[:_MAX_JOBS]):
            top = _JOBS_TOP + index * _JOB_HEIGHT
            colour = _JOB_COLOURS.get(job.status, _USE_COLOURS[-1])
            state = f"{job.progress:.0%}" if job.status == "running" else job.status
            draw.text((_PANEL_RIGHT, top), state.replace("_", " "), colour, _font(12), anchor="ra")
            draw.rectangle((_PANEL_LEFT, top + 18, _PANEL_RIGHT, top + 24), IDLE)
            if job.progress > 0:
                right = _PANEL_LEFT + job.progress * (_PANEL_RIGHT - _PANEL_LEFT)
                draw.rectangle((_PANEL_LEFT, top + 18, right, top + 24), colour)
