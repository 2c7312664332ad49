apiVersion: v2
name: tailscale-operator
description: A stand-in for Tailscale's chart, with the same names and the same way of reading credentials
version: 0.0.0
