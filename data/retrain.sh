#!/usr/bin/env bash
# Trains both shipped models from nothing, in the current folder. Run it again to carry on after a stop.
set -euo pipefail
data=$(dirname "$(realpath "$0")")
PATH=$data/../.venv/bin:$PATH

python "$data/fetch_photos.py" photos
python "$data/rebuild_masks.py" photos/{train,val,test,robot}
glass render --out photos/renders --buildings 100 --jobs "$(nproc)"

glass train large --data photos --out large
for folder in extra buses; do
  [ -e "$folder.labelled" ] || glass label --data "photos/$folder" --model large/model.safetensors
  touch "$folder.labelled"
done
glass train distilled --data photos --out distilled
echo "{base: rendered, start_from: distilled/model.safetensors}" > from_distilled.yaml
glass train from_distilled.yaml --data photos --out rendered
glass train settled --data photos --out settled
echo "{base: hardened, start_from: settled/model.safetensors}" > from_settled.yaml
glass train from_settled.yaml --data photos --out default
