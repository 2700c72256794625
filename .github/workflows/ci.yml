# Runs .ci/run and the unit tests of each system. For a tag, or when started by hand, it also packs all binaries and
# installs the packages on each system. The result is then the artifact `dist`, and publishing it is left to a person.
name: CI

on:
  push:
    branches: ["**"]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: The tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Let the tests act as other users
        run: |
          # Ubuntu keeps user namespaces from all but root, and a home folder from all but its owner.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          chmod o+x "$HOME"
      - name: Run everything as root, which some tests need
        run: |
          sudo git config --system --add safe.directory '*'
          sudo env "PATH=$PATH" "CARGO_HOME=$HOME/.cargo" "RUSTUP_HOME=$HOME/.rustup" .ci/run

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, program: sessionfs }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, program: sessionfs }
          - { platform: darwin-arm64, runner: macos-15, program: sessionfs }
          - { platform: win32-x64, runner: windows-2025, program: sessionfs.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --lib
      - if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
        run: >-
          cargo rustc --profile dist --locked --bin sessionfs
          -- -C target-feature=+crt-static -C strip=symbols
        env:
          # With MSVC, the bundled C must be compiled for the static runtime as well.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      - if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist/${{ matrix.program }}
          if-no-files-found: error

  pack:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    needs: [ci, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/binaries
      - run: |
          binaries=()
          for file in "$RUNNER_TEMP"/binaries/*/*; do
            binaries+=(--binary "$(basename "$(dirname "$file")")=$file")
          done
          scripts/dist "${binaries[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  install:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: scripts/test-npm dist
