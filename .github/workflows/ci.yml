name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    env:
      # A test that lacks a program it needs fails, instead of being skipped.
      WHYDID_REQUIRE_TOOLCHAINS: 1
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
      - run: rustup default 1.95
      - if: runner.os != 'Windows'
        uses: mamba-org/setup-micromamba@v2
      # Linux and macOS run as root, which the tests about other users' files need.
      - if: runner.os == 'Linux'
        run: sudo -E env "PATH=$PATH" "HOME=$HOME" .ci/run
      - if: runner.os != 'Linux'
        run: cargo clippy --locked --all-targets -- -D warnings
      - if: runner.os == 'macOS'
        run: sudo -E env "PATH=$PATH" "HOME=$HOME" bash -ec 'source .ci/toolchains; cargo test --locked'
      - if: runner.os == 'Windows'
        run: cargo test --locked

  build:
    needs: test
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - run: cargo +1.95 build --locked --profile dist --target "$TARGET"
      - run: tar -czf "whydid-$TARGET.tar.gz" LICENSE -C "target/$TARGET/dist" "whydid$SUFFIX"
      - uses: actions/upload-artifact@v4
        with:
          name: whydid-${{ matrix.target }}
          path: whydid-*.tar.gz

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" whydid-*.tar.gz --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
