replicas: 1
tag: stable
