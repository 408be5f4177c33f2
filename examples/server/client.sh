#!/bin/sh
# Calls `salient serve` with curl: prints the JSON of a photo, and saves its thumbnail and heat map here.
# Usage: sh client.sh photo.jpg
set -eu
photo=$1

post() {
  route=$1
  shift
  # --retry waits and tries again when the server is busy.
  curl --silent --show-error --fail-with-body --retry 3 \
    --header "Authorization: Bearer ${SALIENT_API_KEY:-}" \
    --data-binary "@$photo" "${SALIENT_URL:-http://127.0.0.1:8000}/v1/$route" "$@"
}

post "analyze?top_k=3"
post "crop?size=400x400" --output thumbnail.jpg
post heatmap --output heatmap.jpg
