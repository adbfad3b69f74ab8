"""A topology's file: our own YAML, or that of HPCC, ConWeave, SimAI or htsim as a `graph`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dc_gym.errors import InputError, prefixing, suggest
from dc_gym.files.documents import MAX_YAML_BYTES, read_yaml
from dc_gym.files.foreign import HPCC_TOPOLOGY, HTSIM_TOPOLOGY, format_of, rows_of
from dc_gym.files.quantities import BITS_PER_SECOND, NANOSECONDS
from dc_gym.files.text import read_text
from dc_gym.scenario.fabrics import MAX_HOSTS, MAX_LINKS

Rows = list[tuple[int, list[str]]]

_HTSIM_HEADER = "nodes", "tiers", "podsize"
_HTSIM_TIER = (
    *("downlink_speed_gbps", "downlink_latency_ns", "radix_down", "radix_up"),
    *("switch_latency_ns", "oversubscribed", "bundle"),
)


def read_topology(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_YAML_BYTES)
    if (found := format_of(path, text, HPCC_TOPOLOGY, HTSIM_TOPOLOGY)) is None:
        return read_yaml(path)
    with prefixing(str(path)):
        return (_of_hpcc if found == HPCC_TOPOLOGY else _of_htsim)(list(rows_of(text.lower())))


def _of_hpcc(rows: Rows) -> dict[str, Any]:
    """Counts, the switches' numbers, and a row for each link. Notes may follow."""
    (number, header), *rows = rows
    if len(header) not in (3, 6) or not all(map(_is_whole, header[:5])):
        problem = f"row {number}: must count `nodes switches links`, like 376 56 480"
        raise InputError(f"{problem}; add that, or remove the rows above it")
    counts = list(map(int, header[:5]))
    node_count, link_count = counts[0], counts[-1]
    inner_count, switch_count = (counts[2], sum(counts[2:4])) if counts[3:] else (0, counts[1])
    of_links = [row for row in rows if _is_whole(row[1][0]) and not all(map(_is_whole, row[1]))]
    listed = [int(word) for _, words in rows if all(map(_is_whole, words)) for word in words]
    links = [_hpcc_link(*row, node_count) for row in of_links]
    nodes = Counter(node for link in links for node in link["between"])
    for what, stated, found in (
        ("switches", switch_count, len(set(listed))),
        ("links", link_count, len(links)),
        ("nodes", node_count, len(nodes.keys() | listed)),
    ):
        if stated != found:
            problem = f"row {number}: counts {stated} {what}, but the file has {found}"
            raise InputError(f"{problem}; correct the number or the rows")
    names = {node: f"h{node}" for node in sorted(nodes)} | {node: f"s{node}" for node in listed}
    inner = set(listed[:inner_count])
    for link in links:
        link |= {"inner": True} if inner.intersection(link["between"]) else {}
        link["between"] = [names[node] for node in link["between"]]
    hosts = [name for name in names.values() if name[0] == "h"]
    return _graph(hosts, [names[node] for node in listed], links)


def _hpcc_link(number: int, words: list[str], node_count: int) -> dict[str, Any]:
    try:
        if len(words) != 5 or not _is_whole(words[1]):
            raise ValueError("is no link; write one like `0 320 100Gbps 1000ns 0`")
        if (last := max(ends := list(map(int, words[:2])))) >= node_count:
            raise ValueError(f"there is no node {last} among {node_count}; correct it")
        if words[4].strip("0."):
            raise ValueError("links that corrupt packets are not modelled; make the error rate 0")
        rate_bps = BITS_PER_SECOND.parse(words[2].replace("b/s", "bps"))
        return _link(ends, rate_bps, NANOSECONDS.parse(words[3], allow_zero=True))
    except ValueError as error:
        raise InputError(f"row {number}: {error}") from None


def _of_htsim(rows: Rows) -> dict[str, Any]:
    header, tiers = _htsim_settings(rows)
    host_count, pod_size, edge, agg = header["nodes"], header["podsize"], tiers[0], tiers[1]
    if host_count > MAX_HOSTS or host_count % pod_size or pod_size % edge["radix_down"]:
        fix = f"make Nodes a multiple of Podsize up to {MAX_HOSTS}, and that of tier 0's Radix_Down"
        raise InputError(f"Nodes: {host_count} hosts do not fill whole pods; {fix}")
    edges_per_pod, aggs_per_pod = pod_size // edge["radix_down"], edge["radix_up"]
    if agg["radix_down"] != edges_per_pod or (len(tiers) == 2 and pod_size != host_count):
        fix = "with two tiers, also make Podsize equal Nodes"
        raise InputError(f"tier 1: Radix_Down must be {edges_per_pod}, a pod's edges; {fix}")
    pods, cores_per_agg = host_count // pod_size, agg["radix_up"] if tiers[2:] else 0
    if pods * aggs_per_pod * (edges_per_pod + cores_per_agg) > MAX_LINKS:
        raise InputError(f"Radix_Up: makes more than the limit of {MAX_LINKS:,} links; lower it")
    if tiers[2:] and tiers[2]["radix_down"] != pods:
        raise InputError(f"tier 2: Radix_Down must be {pods}, the number of pods; correct it")

    def cables() -> Iterator[tuple[str, str, int]]:
        for host in range(host_count):
            yield f"h{host}", f"edge{host // edge['radix_down']}", 0
        for number in range(pods * aggs_per_pod):
            pod, position = divmod(number, aggs_per_pod)
            for lower in range(pod * edges_per_pod, (pod + 1) * edges_per_pod):
                yield f"edge{lower}", f"agg{number}", 1
            for upper in range(cores_per_agg):
                yield f"agg{number}", f"core{position + aggs_per_pod * upper}", 2

    def link(ends: list[str], tier: int) -> dict[str, Any]:
        """A switch's own latency is split between the link into it and the link out."""
        inside_ns = sum(each.get("switch_latency_ns", 0) for each in tiers[: tier + 1][-2:]) // 2
        own = tiers[tier]
        return _link(
            ends, own["downlink_speed_gbps"] * 10**9, own["downlink_latency_ns"] + inside_ns
        )

    switches = list(dict.fromkeys(upper for _, upper, _ in sorted(cables(), key=lambda c: c[2])))
    links = [link([lower, upper], tier) for lower, upper, tier in cables()]
    return _graph([f"h{host}" for host in range(host_count)], switches, links)


def _htsim_settings(rows: Rows) -> tuple[dict[str, int], list[dict[str, int]]]:
    sections: dict[int | None, dict[str, int]] = defaultdict(dict)
    tier = None
    for number, (key, *values) in rows:
        known = ("tier", *(_HTSIM_HEADER if tier is None else _HTSIM_TIER))
        if key in ("queue_up", "queue_down") or (key == "bundle" and values != ["1"]):
            raise InputError(f"row {number}: {key} is not modelled; remove it")
        if key not in known or key in sections[tier]:
            fix = "give it once" if key in known else suggest(key, known)
            raise InputError(f"row {number}: there is no further setting {key!r:.40}; {fix}")
        if len(values) != 1 or not _is_whole(values[0]):
            raise InputError(f"row {number}: {key} takes one whole number; correct it")
        if key == "tier":
            tier = int(values[0])
        else:
            sections[tier][key] = int(values[0])
    if (count := sections[None].get("tiers")) not in (2, 3):
        raise InputError("Tiers: must be 2 or 3; correct it")
    needed = {None: _HTSIM_HEADER} | {n: _HTSIM_TIER[: 3 + (n < count - 1)] for n in range(count)}
    for tier, keys in needed.items():
        if missing := [key for key in keys if not sections[tier].get(key)]:
            where = "" if tier is None else f"tier {tier}: "
            raise InputError(f"{where}{missing[0]} is missing or 0; add a number above 0")
    return sections[None], [sections[tier] for tier in range(count)]


def _link(ends: list[Any], rate_bps: int, delay_ns: int) -> dict[str, Any]:
    rate, delay = BITS_PER_SECOND.format(rate_bps), NANOSECONDS.format(delay_ns)
    return {"between": ends, "rate": rate, "delay": delay}


def _graph(hosts: list[str], switches: list[str], links: list[dict[str, Any]]) -> dict[str, Any]:
    """The commonest rates and delay become the graph's own, so that a scenario can replace them."""
    graph = {"kind": "graph", "hosts": hosts, "switches": switches, "links": links}
    outer, is_switch = [link for link in links if "inner" not in link], set(switches).issuperset
    for name, key, some in (
        ("delay", "delay", outer),
        ("rate", "rate", [link for link in outer if not is_switch(link["between"])]),
        ("core_rate", "rate", [link for link in outer if is_switch(link["between"])]),
    ):
        for usual, _ in Counter(link[key] for link in some).most_common(1):
            graph |= {} if usual == graph.get(key) else {name: usual}
            for link in some:
                if link[key] == usual:
                    del link[key]
    return graph


def _is_whole(word: str) -> bool:
    return word.isascii() and word.isdecimal() and len(word) < 10
