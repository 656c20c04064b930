apiVersion: v1
name: towline-cli
version: VERSION
type: cli/v1
runtime: extism/v1
config:
  usage: towline COMMAND
  shortHelp: render, inject and check Konnectivity tunnels, and control where node agents run
  longHelp: Run `helm towline --help` for the commands.
runtimeConfig:
  memory:
    maxPages: 16384 # 1 GiB
  timeout: 600000 # 10 minutes, which include the wait for standard input
