# The steps of .ci/run, which names the scratch folder. The longest come first, so that no core ends up idle.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.ONESHELL:

steps := training lowest runtime toolchain lint docker ray ros
.PHONY: all $(steps) dev system wheel first-use
all: dev first-use system $(steps)

export SALIENT_HOME := $(scratch)/home
export PATH := $(scratch)/tools/bin:$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Long enough for a slow mirror. The hub's client overflows on a timeout of weeks.
export HF_HUB_ETAG_TIMEOUT := 600
# Each step has one core.
export OMP_NUM_THREADS := 1

dev := $(scratch)/dev/bin
old := $(scratch)/old/bin
wheel = $(shell echo $(scratch)/dist/*.whl)
pytest := pytest -q --durations=5 -p no:cacheprovider
title = printf '\n== %s\n' "$1"; trap 'echo "($@: $$SECONDS s)"' EXIT

dev:
	$(call title,The newest version of every dependency)
	python3 -m venv $(scratch)/dev
	$(dev)/pip install --quiet --no-compile -e ".[dev]"

system:
	$(call title,System packages)
	command -v chromium >/dev/null && command -v g++ >/dev/null && command -v ip >/dev/null && exit
	apt-get update -qq
	apt-get install -y -qq --no-install-recommends chromium g++ iproute2 >$(scratch)/apt.log

# It is built from a copy, since the editable install writes into the checkout meanwhile.
wheel:
	$(call title,The wheel from the source archive)
	python3 -m pip install --quiet --root-user-action=ignore --target $(scratch)/tools uv
	mkdir $(scratch)/source
	cp -r LICENSE README.md pyproject.toml setup.cfg engines export salient_sdk $(scratch)/source
	uv build --quiet --python python3 --out-dir $(scratch)/dist $(scratch)/source
	python3 -m zipfile --extract $(scratch)/dist/*.whl $(scratch)/unpacked
	grep -q '^License-Expression: .* AND LicenseRef-' $(scratch)/unpacked/*.dist-info/METADATA
	test -s $(scratch)/unpacked/salient_sdk/weights/LICENSE

# This fills the cache that the later steps share.
first-use: wheel
	$(call title,First use on Python 3.10 with the lowest version of every dependency)
	micromamba create --quiet --yes --prefix $(scratch)/old --channel conda-forge python=3.10
	uv pip compile --quiet --python $(old)/python --resolution lowest-direct --output-file $(scratch)/lowest.txt \
	  --extra heif --extra ros --extra serve --extra video $(scratch)/source/setup.cfg
	uv pip install --quiet --python $(old)/python --constraint $(scratch)/lowest.txt $(wheel)
	$(old)/salient infer examples/images/astronaut.jpg | tee $(scratch)/table
	grep -Eq '^1 +person' $(scratch)/table

lowest: first-use
	$(call title,The runtime's tests on those versions without PyTorch)
	uv pip install --quiet --python $(old)/python --constraint $(scratch)/lowest.txt \
	  "$(wheel)[heif,ros,serve,video]" hypothesis pycocotools pytest
	PATH=$(old):$$PATH $(pytest) tests/sdk tests/engines

training: dev first-use
	$(call title,The tests of salient_export and of the docs)
	PATH=$(dev):$$PATH $(pytest) tests --ignore tests/sdk --ignore tests/engines

runtime: dev first-use system
	$(call title,The runtime's tests with the server's page in Chromium)
	PATH=$(dev):$$PATH CHROMIUM=$$(command -v chromium) $(pytest) tests/sdk tests/engines

lint: dev
	$(call title,Static checks)
	$(dev)/ruff check .
	$(dev)/ruff format --check .
	$(dev)/lint-imports --no-cache --no-logo
	$(dev)/mypy

toolchain: dev first-use system
	$(call title,NVIDIA's toolchain)
	.ci/toolchain $(wheel) $(scratch) $(dev)/python

docker:
	$(call title,The Dockerfile's commands)
	.ci/docker

ray: first-use system
	$(call title,Ray)
	.ci/ray $(wheel) $(scratch)

ros: first-use system
	$(call title,ROS 2)
	.ci/ros $(wheel) $(scratch)
