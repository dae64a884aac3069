# A tag such as v0.1.0 publishes the images and charts. A pull request, or a run by hand, only builds them.
name: release

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [.dockerignore, .github/workflows/release.yaml, charts/**, images/**, pyproject.toml]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: release-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  PUBLISH: ${{ github.event_name == 'push' }}

jobs:
  names:
    runs-on: ubuntu-24.04
    outputs:
      registry: ${{ steps.names.outputs.registry }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: names
        name: Read the version, and check the tag against it
        run: |
          version=$(python3 -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer)["project"]["version"])' <pyproject.toml)
          if [ "$PUBLISH" = true ] && [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but pyproject.toml says $version."
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  images:
    needs: names
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix:
        image: [operator, cpu, cuda]
    env:
      KIND: ${{ matrix.image }}
      REGISTRY: ${{ needs.names.outputs.registry }}
      IMAGE: ${{ needs.names.outputs.registry }}/handicate-${{ matrix.image }}:${{ needs.names.outputs.version }}
      VERSION: ${{ needs.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make room for CUDA
        if: matrix.image == 'cuda'
        run: sudo rm -rf /opt/hostedtoolcache /usr/local/.ghcup /usr/local/lib/android /usr/share/dotnet /usr/share/swift
      - name: Build, with this owner's images as the pipelines' defaults
        run: |
          find handicate/kubeflow -type f -exec sed -i -E "s#name-your-registry.invalid([/\"])#$REGISTRY\1#g" {} +
          docker build --file "images/$KIND/Containerfile" --tag "$IMAGE" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.version=$VERSION" \
            --label org.opencontainers.image.licenses=Apache-2.0 .
      - name: Run it
        run: |
          run=(docker run --rm --read-only --tmpfs /tmp --network none)
          "${run[@]}" "$IMAGE" --help
          if [ "$KIND" != operator ]; then
            "${run[@]}" --entrypoint python3 "$IMAGE" -c 'import handicate.training.stages.grpo, kfp.dsl.executor_main, obstore'
          fi
      - name: Push
        if: env.PUBLISH == 'true'
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$IMAGE"

  charts:
    # A chart is published only once the images that it names are.
    needs: [names, images]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ needs.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - name: Package, with this owner's images as the defaults
        run: |
          find charts -type f -exec sed -i "s#name-your-registry.invalid/#$REGISTRY/#g" {} +
          helm lint --strict charts/*/
          helm package --destination dist charts/*/
      - name: Push
        if: env.PUBLISH == 'true'
        env:
          TOKEN: ${{ github.token }}
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for chart in dist/*.tgz; do
            helm push "$chart" "oci://$REGISTRY/charts"
          done
