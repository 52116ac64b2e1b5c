#!/usr/bin/env bash
# Downloads the router's training data from Debian 12 packages: training/router_data.sh DIR
set -euo pipefail
labels=$(realpath "$(dirname "$0")/router_labels.csv")
output_directory=$(realpath -m "${1:?Specify the output directory}")
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

unpack_package() {
    rm -rf files ./*.deb
    apt-get download -qq "$1"
    dpkg -x ./*.deb files
}

for package in $(tail -n +2 "$labels" | tr -d '"' | cut -d/ -f1 | sort -u); do
    [ -d "$output_directory/$package" ] && continue
    unpack_package "$package"
    find files -type f -name '*.pdf.gz' -exec gunzip -f {} +
    mkdir "$package"
    find files -type f -name '*.pdf' -size +3k | sort | while IFS= read -r file; do
        name=$(basename "$file")
        [ -e "$package/$name" ] && name=$(basename "$(dirname "$file")")-$name
        mv "$file" "$package/$name"
    done
    mkdir -p "$output_directory" && mv "$package" "$output_directory/"
done

mkdir -p "$output_directory/catalogues"
for package in libgtk2.0-common libglib2.0-data gsettings-desktop-schemas; do
    unpack_package "$package"
    cp -r files/usr/share/locale/. "$output_directory/catalogues/"
done
for language in am ar bn dz el fa gu he hi ka km kn ml mr ne pa-in si ta te th ug; do
    unpack_package "libreoffice-l10n-$language"
    cp -r files/usr/lib/libreoffice/program/resource/. "$output_directory/catalogues/"
done
