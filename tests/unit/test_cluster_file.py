"""Reading cluster.yaml as people save it."""

import json
import subprocess
import sys

import pytest
import yaml

from cdktf_k3s.spec.cluster_file import ClusterFile
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.yaml_document import MAX_BYTES
from tests.settings import every_variable, problems, recorded_cases
from tests.tools import REPOSITORY, needs_reference

PLAIN = """\
name: prod
k3s:
  api_server: {virtual_ip: 192.0.2.100, virtual_router_id: 51}
  server_machines:
    a:
      name: a
      ssh: {address: 192.0.2.11, user: root, port: 2222}
      config: {cluster_init: true}
    b:
      name: b
      ssh: {address: 192.0.2.12, user: root, port: 2222}
  files:
    motd: |
      Gr\u00fc\u00dfe
      ${HOME}
"""
NEXT_LINE = PLAIN.count("\n") + 1
WITH_ANCHORS = "x-ssh: &ssh {user: root, port: 2222, address: unused}\nx-other: &other {user: no}\n" + PLAIN.replace(
    "user: root, port: 2222", "<<: [*ssh, *other]"
)


def refusals(source):
    return problems(ClusterFile.parse, source)


def free_form(written):
    return PLAIN + f"  registries_config: {{value: {written}}}\n"


@pytest.mark.parametrize(
    "source",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode(),
        f"# A comment\n---\n{PLAIN}# Another\n...\n",
        f"{PLAIN}---\n",
        PLAIN.replace("2222", '"2222"').replace("true", "'true'"),
        PLAIN.replace("51", "51.0").replace("true", "True"),
        PLAIN + "  drain_options:\n  tokens: ~\nbackend:\n",
        WITH_ANCHORS,
        json.dumps(yaml.safe_load(PLAIN), indent="\t"),
    ],
)
def test_however_it_is_saved_the_file_means_the_same(source):
    file, plain = ClusterFile.parse(source), ClusterFile.parse(PLAIN)
    assert (file.name, file.specs, file.backend) == (plain.name, plain.specs, plain.backend)
    assert file.specs["k3s"].files == {"motd": "Gr\u00fc\u00dfe\n${HOME}\n"}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("2027-01-02", "2027-01-02T10:00:00Z", "1.2.3", "0abc", "y", "=", "10m")),
        *(("'1.30'", "1.30"), ("!!str 010", "010"), ("1.25", 1.25), ("-7", -7), ("0", 0), ("FALSE", False)),
        ("{on: a, 010: b, null: c}", {"on": "a", "010": "b", "null": "c"}),
    ],
)
def test_unambiguous_values_keep_their_meaning(written, value):
    assert repr(ClusterFile.parse(free_form(written)).specs["k3s"].registries_config["value"]) == repr(value)


@pytest.mark.parametrize(
    "written",
    [
        "1.30",
        "1.0",
        "010",
        "08",
        "0x10",
        "0o17",
        "1_000",
        "12:30",
        "1e3",
        "+1",
        ".5",
        ".inf",
        "1" * 20,
        "yes",
        "No",
        "OFF",
    ],
)
def test_a_value_that_yaml_would_change_is_refused_with_the_cause(written):
    (line,) = refusals(free_form(written))
    assert line.startswith(f"cluster.yaml:{NEXT_LINE}: k3s.registries_config.value: {written} ")
    assert f'"{written}" in quotes' in line


def test_a_version_that_looks_like_a_number_is_named_as_written():
    lines = refusals(PLAIN + "  k3s_version: 1.30\n  haproxy_container_image_tag: 3.10\n")
    assert "k3s_version: 1.30 is a number to YAML" in lines[0]
    assert "haproxy_container_image_tag: 3.10 is a number to YAML" in lines[-1]
    assert refusals(PLAIN + "  haproxy_container_image_tag: 3.0\n") != []


@pytest.mark.parametrize(
    ("added", "cause"),
    [
        ("name: again", "repeats the key 'name' of line 1"),
        ("  files: {}", "repeats the key 'files' of line 12"),
        ("  cleanup: *missing", "alias"),
        ("  registries_config: &self {a: *self}", "alias"),
        ("  cleanup: !!python/name:os.system", "tag"),
        ("  cleanup: {{ template }}", "as a key"),
        ("  <<: text", "merge"),
        ("  cleanup: a: b", "not valid YAML"),
        ("\tcleanup: true", "tab"),
        ("  cleanup:\u00a0true\n\n  # a comment\n  air_gap: true", "non-breaking space"),
        ("```", "remove the ```"),
        ("  cleanup: \x07", "UTF-8 text"),
        ("--- {name: other}", "second YAML document"),
        ("  system_upgrade_trigger: ${TfToken[TOKEN.0]}", "tokens"),
        ("  on_cloud: true", "k3s.on_cloud: unknown key"),
        ("tailscal:", "did you mean 'tailscale'?"),
        ("flux: false", "flux: must be a mapping"),
        ("backend: s3", "backend: must be a mapping"),
        ("backend: {s4: {}}", "backend.s4: is not a Terraform backend"),
        ("backend: {type: s3, bucket: b}", "takes one key"),
        ("backend: {local: {path: ~/state}}", "without ~"),
        ("backend: {s3: {secret_key: {env: KEY}}}", "export the variable"),
        pytest.param("  cleanup: " + "[" * 100, "40 levels", id="nesting"),
        pytest.param(
            "x-a: [&a0 a, " + "".join(f"&a{n + 1} [*a{n}, *a{n}], " for n in range(30)) + "]", "values", id="repeats"
        ),
        pytest.param("x-a: [&a0 a, " + "".join(f"&a{n + 1} [*a{n}], " for n in range(99)) + "]", "levels", id="chain"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(added, cause):
    (line,) = refusals(f"{PLAIN}{added}\n")
    assert line.startswith(f"cluster.yaml:{NEXT_LINE}: ")
    assert cause in line


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "name: is required"),
        ("name: prod", "builds nothing"),
        ("name: prod\nflux:", "flux: needs a cluster"),
        ("- a", "must be a mapping"),
        (PLAIN.replace("prod", "../prod"), "name: must be"),
        (PLAIN.encode("latin-1"), ":14: must be saved as UTF-8"),
        pytest.param(b"#" * (MAX_BYTES + 1), "16 MiB", id="size"),
    ],
)
def test_a_file_that_describes_no_cluster_is_refused(source, cause):
    assert cause in "\n".join(refusals(source))


def test_the_problems_of_all_sections_come_at_once_in_the_order_of_the_file():
    source = "flux: {urll: x}\nname: Prod\nk3s:\n  files:\n    a:\n      - b\n  cleanup: 2\nhetzner:\n  name: x\n"
    located = [line.split(": ")[:2] for line in refusals(source)]
    assert sorted(located, key=lambda pair: pair[0]) == located
    for line, path in [(1, "flux.urll"), (2, "name"), (5, "k3s.files.a"), (7, "k3s.cleanup"), (9, "hetzner.name")]:
        assert [f"cluster.yaml:{line}", path] in located
    assert ["cluster.yaml:8", "hetzner.admin_cidrs"] in located


@pytest.mark.parametrize(
    "added",
    [
        "  tokens: {server: 0987654, agent: {env: A}}",
        "  tokens: 0987654",
        "  tokns: {server: 0987654}",
        "  ssh_private_keys: [{name: a, data: 'x0987654}]",
        "backend: {s3: {secret_key: 0987654}}",
        "backend: {http: {password: x0987654}}",
        "backend: {http: {address: 'https://me:x0987654@example.com'}}",
        "backend: {pg: {conn_str: host=db password=x0987654}}",
        "backend: {azurerm: {sas_token: x0987654}}",
        "backend: {gcs: {credentials: x0987654}}",
    ],
)
def test_a_literal_secret_is_refused_and_never_shown(added):
    (line,) = refusals(PLAIN + added)
    assert "0987654" not in line


def test_a_backend_keeps_its_settings():
    settings = {"bucket": "b", "key": "prod", "use_lockfile": True, "endpoints": {"s3": "https://example.com:9000"}}
    assert ClusterFile.parse(f"{PLAIN}backend: {json.dumps({'s3': settings})}").backend == {"s3": settings}


def test_an_empty_section_is_built_and_a_missing_one_is_not():
    assert ClusterFile.parse(PLAIN).keywords.keys() == {"k3s"}
    assert ClusterFile.parse(PLAIN + "tailscale:\n").keywords["tailscale"] == {}


def test_the_settings_of_a_tfvars_json_work_under_k3s():
    source = f"name: prod\nk3s: {json.dumps(every_variable(), indent=2)}"
    assert ClusterFile.parse(source).specs["k3s"] == ControlPlaneSpec.parse(every_variable())


@needs_reference
@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_the_recorded_cases_get_their_verdicts_from_a_file_too(dump):
    cases = recorded_cases()
    verdicts = ["reject" if refusals(dump({"name": "a", "k3s": case["inputs"]})) else "accept" for case in cases]
    assert verdicts == [case["want"] for case in cases]


def test_checking_a_file_does_not_start_node():
    program = (
        "import sys; from cdktf_k3s.spec.cluster_file import ClusterFile;"
        "ClusterFile.parse(sys.stdin.read()); sys.exit('jsii' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], input=(REPOSITORY / "cluster.yaml").read_bytes(), check=True)
