name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian, as root, so that the tests can install Chromium and make network namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: .ci/run
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist
