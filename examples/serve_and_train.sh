#!/usr/bin/env bash
# Trains a Fashion-MNIST model, and then serves it while a transformer trains on
# the same cores. It needs sluice and sluiced in PATH.
#
#   serve_and_train.sh [IMAGES [STEPS]]
set -euo pipefail
images=${1:-60000}
steps=${2:-600}
examples=$(dirname "$(realpath "$0")")
folder=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$folder"' EXIT
cd "$folder"
export SLUICE_SOCKET=$folder/sluice.sock

sluiced --listen off --metrics off 2>daemon.log &
sluice run "$examples/fashion_mlp.c" -lz -- \
  /usr/share/datasets/fashion-mnist 2 "$images" fashion.weights
cc -O2 "$examples/fashion_client.c" -lz -o client
sluice load "$examples/fashion_service.c" --init load_weights --function classify \
  --name fashion --priority high --slo 2ms --udp-port any | tee loaded
port=$(sed -n 's/.*UDP port //p' loaded)

sluice run --attach --priority batch "$examples/transformer.c" -- "$steps" >training.log &
training=$!
until grep -q '"attached"' daemon.log; do
  kill -0 "$training"
  sleep 0.1
done
./client "$port" "$images" >client.log &
client=$!
sluice top --count 3
wait "$client"
wait "$training"
cat client.log
tail -n 2 training.log
