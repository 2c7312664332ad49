"""Runs the benchmarks. Samples go to standard error as they come, and tables of medians to standard output."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import hetzner, offline, scale, side_by_side
from bench.figures import Table
from bench.k3s_ansible import K3sAnsible


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=("offline", "side-by-side", "scale", "hetzner"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--k3s-ansible",
        nargs=2,
        type=lambda text: Path(text).resolve(),
        metavar=("CHECKOUT", "INSTALL_SH"),
        help="a checkout of k3s-io/k3s-ansible, and install.sh from k3s-io/k3s",
    )
    given = parser.parse_args()
    ansible = K3sAnsible(*given.k3s_ansible) if given.k3s_ansible else None
    parts: dict[str, Callable[[int], list[Table]]] = {
        "offline": offline.measure,
        "side-by-side": partial(side_by_side.measure, ansible=ansible),
        "scale": scale.measure,
        "hetzner": hetzner.measure,
    }
    for name in given.only or parts:
        print(*parts[name](given.rounds), sep="\n", flush=True)


if __name__ == "__main__":
    main()
