# Publishes a release when a tag such as v1.2.3 is pushed. PyPI and npm must trust this workflow, so it holds no token of theirs.
name: release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0} # the tests build the earlier releases
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - name: The tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(cat cli/version.txt)"
      - run: scripts/test.sh
      - run: scripts/release.sh
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist}

  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions: {contents: write, id-token: write}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - name: The archives, the jars and the chart
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." dist/*
        env: {GH_TOKEN: '${{ github.token }}'}
      - name: The Go modules, which are published by their tags
        run: git push origin "HEAD:refs/tags/client/$GITHUB_REF_NAME" "HEAD:refs/tags/client/gormids/$GITHUB_REF_NAME"
      - run: mkdir wheels && cp dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: {packages-dir: wheels}
      - uses: actions/setup-node@v4
        with: {node-version: 24}
      - run: npm publish --provenance dist/idmint-npm-*.tgz
