# -- How many pods serve the shop.
replicas: 1
image: registry.example.com/shop:1.0
# -- A template, for the shop's front page.
greeting: hello
cache:
  enabled: true
