"""Changing etcd's members, through this server's JSON gateway."""

import threading
from contextlib import suppress
from urllib.parse import urlsplit

from . import log
from .etcd import CATCHING_UP
from .https import Client, Json, Refused


class Membership:
    def __init__(self, etcd: Client) -> None:
        self.etcd = etcd
        self._admitted = threading.Event()
        self._changing = threading.Lock()

    def members(self) -> list[Json]:
        members: list[Json] = self.etcd.call("POST", "/v3/cluster/member/list", {}, timeout=2)["members"]
        return members

    def admit(self, name: str, peer_url: str) -> list[str]:
        """Adds a learner, unless an earlier attempt did, and returns the `name=url` of the others."""
        members = self.members()
        others = [each for each in members if (each.get("name", name), each["peerURLs"]) != (name, [peer_url])]
        if any(each.get("name", "").rpartition("-")[0] == name.rpartition("-")[0] for each in others):
            raise Refused(409, "duplicate node name found, please use a unique name for this node")
        if others == members:
            self._change("add", {"peerURLs": [peer_url], "isLearner": True})
        self._admitted.set()
        return [f"{each.get('name', '')}={each['peerURLs'][0]}" for each in others]

    def remove(self, name: str, address: str) -> None:
        for member in self.members():
            if member.get("name") == name and urlsplit(member["peerURLs"][0]).hostname == address:
                log.info(f"Removing name={name} id={member['ID']} address={address} from etcd")
                self._change("remove", {"ID": member["ID"]})

    def promote_learners(self) -> None:
        while True:
            learners = []
            with suppress(OSError):
                learners = [member for member in self.members() if member.get("isLearner")]
                for learner in learners:
                    if learner.get("clientURLs", [CATCHING_UP]) != [CATCHING_UP]:
                        self._change("promote", {"ID": learner["ID"]})
                        log.info(f"Promoted learner {learner['name']}")
            self._admitted.wait(0.15 if learners else 5)
            self._admitted.clear()

    def _change(self, verb: str, body: Json) -> None:
        # Raft drops a change that is proposed while another is pending, and etcd then never answers.
        with self._changing:
            self.etcd.call("POST", f"/v3/cluster/member/{verb}", body, timeout=1.5)
