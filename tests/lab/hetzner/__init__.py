"""A stand-in for the Hetzner Cloud API, driven by Hetzner's real Terraform provider and Python client."""

from tests.lab.hetzner.simulator import Simulator

__all__ = ["Simulator"]
