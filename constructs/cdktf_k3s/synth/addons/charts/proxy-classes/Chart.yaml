apiVersion: v2
name: proxy-classes
description: ProxyClasses for the Tailscale operator
version: 1.0.0
