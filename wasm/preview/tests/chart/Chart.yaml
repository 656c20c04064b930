apiVersion: v2
name: shop
description: A small chart with one of everything that the preview shows
version: 1.2.3
dependencies:
  - {name: cache, version: 0.1.0, condition: cache.enabled}
