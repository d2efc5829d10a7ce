name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The tests run copies of the binary from many paths, which no AppArmor profile names.
      - name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - name: Check for security advisories
        run: PATH=$(echo .cache/apps/cargo-deny-*/bin):$PATH cargo-deny --locked check advisories

  package:
    runs-on: ubuntu-24.04
    # The oldest supported system, so that the binary runs on the later ones.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: scripts/package dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
          if-no-files-found: error

  # Here Ubuntu's restriction stays on, so this also tries the package's AppArmor profile.
  install:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - run: scripts/check-install dist/*.deb

  release:
    if: github.ref_type == 'tag'
    needs: [test, install]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - name: Publish the packages, if the tag is their version
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          test -f "dist/tapfirst-$version-x86_64-linux.tar.gz"
          awk -v version="$version" '/^## / { inside = $2 == version; next } inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file notes.md
