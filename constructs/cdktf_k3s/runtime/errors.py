"""Errors that are the user's to act on. They are printed without a traceback."""


class DeployError(Exception):
    """Something went wrong. The message names the place, the cause and the way forward."""


class Refusal(DeployError):
    """A step was not taken because it is unsafe or cannot work."""
