apiVersion: v1
name: towline-getter
version: VERSION
type: getter/v1
runtime: extism/v1
config:
  protocols: [towline]
runtimeConfig:
  memory:
    maxPages: 4096 # 256 MiB
  timeout: 60000 # 1 minute
