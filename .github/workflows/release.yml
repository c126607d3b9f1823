# Builds an archive for each system when a version is tagged, and drafts a release with them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          cargo +stable build --locked --release --target "$TARGET"
      - name: Run the example
        run: |
          "target/$TARGET/release/rplay" playbooks/install.yml -i playbooks/hosts
      - name: Pack
        run: |
          name=rplay-$GITHUB_REF_NAME-$TARGET
          mkdir -p "$name/completions"
          cp "target/$TARGET/release/rplay" README.md LICENSE-APACHE LICENSE-MIT "$name"
          "$name/rplay" manual --into "$name/man1"
          "$name/rplay" completions bash >"$name/completions/rplay.bash"
          "$name/rplay" completions fish >"$name/completions/rplay.fish"
          "$name/rplay" completions zsh >"$name/completions/_rplay"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: rplay-*.tar.gz
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum rplay-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes rplay-*.tar.gz SHA256SUMS
