apiVersion: v2
name: hcloud-csi
description: A stand-in. It has the storage classes of Hetzner's driver, and nothing that provisions a volume.
version: 0.0.0
