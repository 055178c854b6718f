# Builds the archive, the QGIS plugin and the wheel for each system from conda-forge's libraries, and tries each on its system.
# It publishes nothing: the files are the run's artifacts.
name: release

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    # A login shell, in which the conda environment is active.
    shell: bash -leo pipefail {0}

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, scripts/test --windows]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup update stable
      - name: Allow the tests to mount a small disk
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: ${{ matrix.script }}

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux, runner: ubuntu-22.04 }
          - { system: macos, runner: macos-14 }
          - { system: windows, runner: ubuntu-24.04 }
    runs-on: ${{ matrix.runner }}
    env:
      OGRCUT_PREFIX: ${{ github.workspace }}/target/libraries
      OGRCUT_WINDOWS_PREFIX: ${{ github.workspace }}/target/windows-libraries
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: build
          create-args: python=3.12
      - run: rustup update stable
      - run: scripts/build-release ${{ matrix.system }} dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist

  try:
    needs: build
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux, runner: ubuntu-24.04 }
          - { system: macos, runner: macos-14 }
          - { system: windows, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: qgis
          create-args: qgis
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist
      - run: python scripts/check-portable dist/*
