# Builds and tests on each system, packs all binaries, and installs the packages on each system again.
# The result is the artifact `dist`. Publishing it is left to a person.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    # Later images refuse the user namespaces that the tests use.
    runs-on: ubuntu-22.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: The tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: .ci/run

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-22.04, program: sessionfs }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm, program: sessionfs }
          - { platform: darwin-arm64, runner: macos-15, program: sessionfs }
          - { platform: win32-x64, runner: windows-2025, program: sessionfs.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --lib
      - run: >-
          cargo rustc --release --locked --bin sessionfs
          -- -C target-feature=+crt-static -C strip=symbols
        env:
          # With MSVC, the bundled C must be compiled for the static runtime as well.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/release/${{ matrix.program }}
          if-no-files-found: error

  pack:
    needs: [ci, build]
    runs-on: ubuntu-22.04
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
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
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
