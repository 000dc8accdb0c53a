name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.script }}
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --security-opt seccomp=unconfined  # TSan must turn off address randomization.
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        script: [ci/test default, ci/test asan-all, ci/test tsan, ci/integration, ci/prove, ci/lint]
    env:
      LOCKSTEP_WERROR: "ON"
    steps:
      - uses: actions/checkout@v4
      - run: ${{ matrix.script }}
