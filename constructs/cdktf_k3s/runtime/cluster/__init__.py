"""The reconciler: observe (facts, view), compare (assess), decide (guards, quorum, decide), act (steps, actions)."""
