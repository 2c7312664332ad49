"""The lab's fixtures, and what happens to lab tests where the lab cannot run."""

import os
import sys
from collections.abc import Generator, Iterator

import pytest

from tests.lab.job import ProductFailed
from tests.lab.lab import Lab
from tests.tools import IN_CI

LAB_CAN_RUN = sys.platform == "linux" and os.geteuid() == 0
NO_LAB = "the lab needs Linux and root"


def _open_lab() -> Iterator[Lab]:
    with Lab() as opened:
        yield opened


# A machine runs one lab at a time, so a module uses one of these and not both.
lab = pytest.fixture(_open_lab, name="lab")
module_lab = pytest.fixture(_open_lab, name="module_lab", scope="module")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if {"lab", "module_lab"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("lab")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("lab") and not LAB_CAN_RUN:
        if IN_CI:
            pytest.fail(f"CI must run every test, but {NO_LAB}", pytrace=False)
        pytest.skip(NO_LAB)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    fixtures = getattr(item, "funcargs", {})
    opened = fixtures.get("lab") or fixtures.get("module_lab")
    if opened and report.failed and call.when == "call" and call.excinfo and call.excinfo.type is not ProductFailed:
        report.sections.append(("The lab's hosts", opened.journals()))
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if skipped := sum(NO_LAB in str(report.longrepr) for report in terminalreporter.stats.get("skipped", [])):
        terminalreporter.write_line(f"{skipped} lab tests did NOT run: {NO_LAB}.", yellow=True, bold=True)
