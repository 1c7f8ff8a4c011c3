# Tests and builds Partwise on all three systems. A tag such as v1.2.3 also makes a release.
name: Build

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The Linux download needs the glibc that it was built with. This image has 2.35.
          - { os: ubuntu-latest, container: "buildpack-deps:jammy" }
          - { os: windows-latest }
          - { os: macos-latest }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version

      - name: Test, check, build and try
        if: runner.os == 'Linux'
        run: .ci/run --package

      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - name: Test and build
        if: runner.os != 'Linux'
        run: |
          python resources/run.py test
          python resources/run.py bundle --package
      - name: Install and try
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process (Get-Item dist/*-setup.exe).FullName /S -Wait
          & "$env:LOCALAPPDATA/Programs/Partwise/partwise-cli.exe" --self-test
      - name: Try
        if: runner.os == 'macOS'
        run: dist/Partwise.app/Contents/MacOS/Partwise --self-test

      - uses: actions/upload-artifact@v7
        with:
          name: ${{ runner.os }}
          path: dist/Partwise-*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      # No file matches, and the step fails, unless the tag is the version that was built.
      - name: Attach the downloads to a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --generate-notes "Partwise-${GITHUB_REF_NAME#v}"-*
