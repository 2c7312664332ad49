from tests.unit.decision.histories import play

HISTORIES = 12_000

AT_LEAST = {
    10_000: ["converged"],
    1_000: [
        *("scale up", "scale down", "swap under new names", "swap under the same names", "take machines back"),
        *("version", "tokens", "settings", "system upgrade", "dead", "unreachable", "stopped", "blank", "hung"),
        *("back", "lost for good", "announced downtime", "killed in Join", "killed in Restart"),
    ],
    200: [
        *("resize", "a server failed during a run", "lost most servers", "Found", "Revive", "Uncordon"),
        *("killed in Remove", "killed in Snapshot", "met a learner"),
        *("refused: lose its quorum", "refused: last server", "refused: has not joined", "refused: left behind"),
        *("refused: would downgrade", "refused: skips a minor", "refused: rotate the tokens"),
        *("refused: local volumes", "refused: may hold the cluster", "refused: was a cluster"),
        *("met no quorum", "met half an upgrade", "met a cordon of ours"),
    ],
    50: [
        *("killed in Found", "killed in Revive", "killed in Sync", "killed in Label", "refused: has no quorum"),
        *("killed in RotateTokens", "met half a rotation", "met a member that never started"),
        *("met a removed server with its data", "met half a removal"),
    ],
    5: [
        *("killed in Uncordon", "refused: finished joining"),
        "met two machines under one name",
    ],
}


def test_no_history_of_edits_faults_and_kills_breaks_a_promise():
    reached = play(range(HISTORIES))

    too_rare = {
        event: reached[event] for least, events in AT_LEAST.items() for event in events if reached[event] < least
    }
    assert not too_rare, "the histories no longer reach these often enough to show anything"
    assert reached["converged"] + reached["lost most servers"] == HISTORIES
