name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:12
      # The network tests make namespaces and tap devices.
      options: --init --cap-add SYS_ADMIN --cap-add NET_ADMIN --device /dev/net/tun
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: cache-${{ github.sha }}
          restore-keys: cache-
      - run: git config --global --add safe.directory "$PWD" && .ci/run
