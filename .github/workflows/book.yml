name: book

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", versions: --resolution lowest-direct }
          - { os: ubuntu-latest, python: "3.14", versions: -c requirements.lock }
          - { os: macos-latest, python: "3.13", versions: -c requirements.lock }
          - { os: windows-latest, python: "3.13", versions: -c requirements.lock }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install uv
      - run: uv pip install --system ${{ matrix.versions }} -e ".[book,dask]"
      - run: uv pip install --system hypothesis openpyxl pytest
      - run: python -m pytest --ignore=tests/pages

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: archive
          path: _build/eesp.zip

  publish:
    if: github.event_name == 'push' && github.ref == 'refs/heads/main'
    needs: [test, build]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: archive
      - name: Attach the archive to the tag's release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          archive="eesp-${GITHUB_REF_NAME#v}.zip"
          mv eesp.zip "$archive"
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" "$archive" --clobber
