apiVersion: v2
name: hcloud-cloud-controller-manager
description: A stand-in. It is scheduled as Hetzner's controller is, and initialises nodes, but calls no Hetzner API.
version: 0.0.0
