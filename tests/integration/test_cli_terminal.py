"""Live progress, through a pseudo-terminal and real Terraform. A script stands in for the reconciler."""

import json
import re
import subprocess
import sys

import pytest

from cdktf_k3s.spec.handover import LAUNCHER
from tests.terminal import Terminal
from tests.tools import VENV_BIN, environment

CONVERGE = [VENV_BIN / "cdktf-k3s", "converge"]
SPINNER = "[\u2800-\u28ff]"
LONG = "[bold]" + "long" * 60
# It waits in the middle of its steps until the file "go" exists, and fails if that says so.
RECONCILER = f"""
import sys, time
from contextlib import ExitStack
from pathlib import Path
from cdktf_k3s.runtime.progress import busy, doing, notice

with doing("s1", "start a new cluster"):
    notice("{LONG}")
with ExitStack() as steps:
    for number in range(1, 31):
        steps.enter_context(doing(f"a{{number}}", "join the cluster"))
    with busy("a1", "wait for its Node"):
        while not Path("go").exists():
            time.sleep(0.02)
    if trouble := Path("go").read_text():
        sys.exit(trouble)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "cdktf.json").write_text(json.dumps({"app": "echo from the app"}))
    (tmp_path / "cdktf.out/s").mkdir(parents=True)
    (tmp_path / "cdktf.out/manifest.json").write_text(json.dumps({"stacks": {"s": {"workingDirectory": "s"}}}))
    run = {"interpreter": [sys.executable], "command": LAUNCHER, "quiet": True}
    config = {"resource": {"terraform_data": {"step": {"provisioner": [{"local-exec": run}]}}}}
    (tmp_path / "cdktf.out/s/cdk.tf.json").write_text(json.dumps(config))
    (tmp_path / "cdktf.out/s" / LAUNCHER).write_text(RECONCILER)
    return tmp_path


def converge(project, *options, **more):
    return Terminal([*CONVERGE, *options], environment(TF_CLI_ARGS="", TF_INPUT="1"), project, **more)


def go(project, trouble=""):
    (project / "draft").write_text(trouble)
    (project / "draft").rename(project / "cdktf.out/s/go")


def shows(terminal, pattern):
    terminal.until(lambda: re.search(pattern, terminal.text, re.MULTILINE))


def test_it_asks_shows_each_node_with_its_time_and_keeps_what_is_finished(project):
    with converge(project) as terminal:
        shows(terminal, r"Enter a value:\Z")
        terminal.type("yes\n")
        shows(terminal, rf"^{SPINNER} 0:0[1-9] a1 wait for its Node · join the cluster$(?s:.*)and 11 more")
        assert re.search(r"(?m)^✓ 0:0\d s1 start a new cluster$", terminal.text)
        go(project)

        assert terminal.wait() == 0 and terminal.is_sane
        joined = re.findall(r"(?m)^✓ \d:\d\d a(\d+) join the cluster$", terminal.text)
        assert sorted(map(int, joined)) == list(range(1, 31))
        assert f"[notice] {LONG}" in "".join(terminal.lines)
        for kept in ("from the app", "Plan: 1 to add", "Enter a value: yes", "Creation complete", "Apply complete!"):
            assert terminal.text.count(kept) == 1, terminal.text
        assert not re.search(f"{SPINNER}|local-exec|11 more", terminal.text)


def test_an_error_stays_on_the_screen_below_the_steps_that_failed(project):
    with converge(project, "--auto-approve", rows=6, columns=80) as terminal:
        shows(terminal, "and 29 more")
        go(project, "no-room-on-the-disk")

        assert terminal.wait() == 1 and terminal.is_sane
        assert re.search(r"(?s)✗ \S+ a1 join the cluster\n.*Error: .*no-room-on-the-disk", terminal.text)
        assert not re.search(SPINNER, terminal.text)


@pytest.mark.parametrize(("options", "moment"), [([], "Enter a value:"), (["--auto-approve"], "and 11 more")])
def test_ctrl_c_lets_terraform_finish_and_leaves_the_terminal_as_it_was(project, options, moment):
    with converge(project, *options) as terminal:
        shows(terminal, moment)
        terminal.type("\x03")

        assert terminal.wait() == 1 and terminal.is_sane
        assert "│ Error: " in terminal.text
        assert not re.search(SPINNER, terminal.text), terminal.text
        assert terminal.text.count("✗") == (30 if options else 0)


def test_ctrl_c_while_the_app_runs_gives_no_traceback(project):
    (project / "cdktf.json").write_text(json.dumps({"app": "exec sleep 60"}))
    with converge(project) as terminal:
        shows(terminal, f"{SPINNER} .* app synthesize")
        terminal.type("\x03")

        assert terminal.wait() == 130 and terminal.is_sane
        assert not re.search(f"{SPINNER}|Traceback", terminal.text)


@pytest.mark.parametrize("how", [{"ci": "true"}, {"stdout": subprocess.PIPE}])
def test_ci_and_a_redirected_output_get_plain_lines(project, how):
    go(project)
    with converge(project, "--auto-approve", **how) as terminal:
        assert terminal.wait() == 0
        log = terminal.process.stdout.read().decode() if terminal.process.stdout else terminal.text

    assert "[a30] join the cluster" in log and "✓" not in log and "wait for its Node" not in log
    assert "\x1b" not in log


def test_with_json_progress_stays_off_standard_output(project):
    (project / "cdktf.json").write_text(json.dumps({"app": "echo from the app; sleep 0.6"}))
    with Terminal([CONVERGE[0], "plan", "--json"], environment(), project, stdout=subprocess.PIPE) as terminal:
        shows(terminal, f"{SPINNER} .* app synthesize")

        assert terminal.wait() == 0
        assert json.load(terminal.process.stdout)["changes"][0]["address"] == "terraform_data.step"
        assert terminal.lines == ["from the app"]
