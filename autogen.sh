#!/bin/sh
# Generates configure. A release tarball already has it.
cd "$(dirname "$0")" && exec autoreconf --install --force
