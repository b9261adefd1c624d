name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # Tests wait for processes to be gone, so something must reap the orphans.
      options: --init
    steps:
      - name: Install what the next steps need
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
