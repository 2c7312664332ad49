"""The lab's hosts behave like machines, and are kept apart from the one that runs them."""

import hashlib

import pytest

from tests.lab.wait import wait_until


@pytest.fixture
def lab(module_lab):
    yield module_lab
    for host in list(module_lab.hosts.values()):
        host.remove()


def ssh(lab, host, command, user="core"):
    known = lab.dir / "known_hosts"
    known.write_text(f"{host.address} {host.host_key}\n")
    options = [f"-oUserKnownHostsFile={known}", "-oBatchMode=yes", "-oIdentitiesOnly=yes", "-Fnone", f"-i{lab.key}"]
    return lab.operator.run(["ssh", *options, f"{user}@{host.address}", command]).stdout


def reaches(host, url):
    return host.run(["curl", "--fail", "--max-time", "0.5", url], check=False).returncode == 0


def test_every_link_ends_inside_the_lab_and_the_gateway_forwards_nothing(lab):
    (host,) = lab.boot("one")
    ports = lab.switch.run(["ip", "-brief", "link"]).stdout
    names = {line.split()[0].partition("@")[0] for line in ports.splitlines() if "UP" in line}
    assert names == {"lo", "lan", host.nics[0].port, lab.operator_nic.port}
    assert lab.operator.run(["ip", "route", "show", "default"]).stdout == ""

    lab.network("beyond", "10.78.0.0/24").connect(lab.operator, "10.78.0.2")
    assert reaches(host, lab.files.url)
    assert not reaches(host, lab.files.url_at("10.78.0.2"))


def test_a_host_can_write_only_its_own_network_sysctls(lab):
    (host,) = lab.boot("one")
    writable = host.run("find /proc/sys -type f -writable -not -path '/proc/sys/net/*' -printf '%F\\n'").stdout.split()
    assert writable
    assert "proc" not in writable
    assert host.run("find /sys/kernel /sys/module -type f -writable").stdout == ""
    host.run(["sysctl", "net.ipv4.ip_forward=1"])
    assert lab.switch.run(["sysctl", "-n", "net.ipv4.ip_forward"]).stdout == "0\n"


def test_the_operator_has_nothing_of_the_users_environment(lab, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", "marker")
    env = lab.operator.run(["env"]).stdout
    assert "marker" not in env
    assert f"HOME={lab.dir}/" in env


def test_a_reboot_and_a_power_cut_keep_the_disk_and_nothing_else(lab):
    (host,) = lab.boot("one")
    data = bytes(range(256)) + b"\r\n"
    host.write("/etc/new/file", data)
    for restart in (host.reboot, lambda: (host.power_off(), host.power_on())):
        host.run("touch /run/mark; ip link add leftover type bridge")
        boot_id = host.read("/proc/sys/kernel/random/boot_id")
        restart()
        assert host.read_bytes("/etc/new/file") == data
        assert not host.exists("/run/mark")
        assert not host.exists("/sys/class/net/leftover")
        assert ssh(lab, host, "sudo cat /proc/sys/kernel/random/boot_id") != boot_id


@pytest.mark.parametrize("keep", [True, False])
def test_a_wiped_host_is_blank(lab, keep):
    (host,) = lab.boot("one")
    key = host.host_key
    host.write("/var/lib/rancher/file", "data")
    host.wipe(keep_host_key=keep)
    assert ssh(lab, host, "ls /var/lib/rancher") == ""
    assert (host.host_key == key) == keep


def test_a_cut_link_carries_nothing_until_restored(lab):
    (host,) = lab.boot("one")
    host.cut()
    assert not reaches(host, lab.files.url)
    host.restore()
    wait_until(lambda: reaches(host, lab.files.url), "the link", timeout=10)


def test_a_late_network_card_has_its_name_and_mtu(lab):
    (host,) = lab.boot("one")
    nic = host.attach(lab.network("private", "10.79.0.0/24"), name="enp7s0", mtu=1450)
    assert host.read("/sys/class/net/enp7s0/mtu") == "1450\n"
    assert nic.address in host.run("ip address show enp7s0").stdout


def test_cloud_init_runs_user_data_and_admits_root(lab):
    user_data = "#cloud-config\nruncmd: ['echo ran >> /var/tmp/ran']\n"
    (host,) = lab.boot(lab.host("one", user_data=user_data, root_keys=[lab.public_key]))
    assert ssh(lab, host, "cloud-init status --wait >/dev/null && cat /var/tmp/ran", user="root") == "ran\n"


def test_apt_installs_and_upgrades_offline(lab):
    (host,) = lab.boot(lab.host("one", bare=True))
    assert not host.exists("/usr/sbin/keepalived")
    host.publish_package("sample", "1")
    host.run("apt-get update && apt-get install --yes keepalived haproxy sample && keepalived -v && haproxy -v")
    host.publish_package("sample", "2")
    host.run("apt-get update && apt-get upgrade --yes")
    assert host.read("/usr/share/sample/version") == "2\n"


def test_the_mirror_serves_a_release_with_its_checksum(lab):
    (host,) = lab.boot("one")
    release = f"{lab.releases.url}/v1.34.3%2Bk3s1"
    host.run(["curl", "--fail", "--output", "/tmp/k3s", f"{release}/k3s"])
    sums = host.run(["curl", "--fail", f"{release}/sha256sum-amd64.txt"]).stdout
    assert f"{hashlib.sha256(host.read_bytes('/tmp/k3s')).hexdigest()}  k3s" in sums.splitlines()
