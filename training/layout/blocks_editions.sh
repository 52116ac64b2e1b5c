#!/usr/bin/env bash
# Unpacks the Debian 12 packages that have both editions of a manual: training/layout/blocks_editions.sh DIR
set -euo pipefail
editions=$(realpath "$(dirname "$0")/blocks_editions.csv")
mkdir -p "${1:?Specify the output directory}"
cd "$1"
for package in r-doc-html $(tail -n +2 "$editions" | cut -d, -f1 | sort -u); do
    [ -d "$package" ] && continue
    apt-get download -qq "$package"
    dpkg -x "$package"_*.deb "$package"
    rm "$package"_*.deb
    find "$package" -type f -name '*.pdf.gz' -exec gunzip -f {} +
done
