#!/bin/sh
# Install a desktop entry for this copy of Partwise. With --remove, uninstall it.
set -eu
bundle_directory=$(dirname "$(readlink -f "$0")")
data_directory=${XDG_DATA_HOME:-$HOME/.local/share}
desktop_entry=$data_directory/applications/partwise.desktop
icon_path=$data_directory/icons/hicolor/512x512/apps/partwise.png
mime_path=$data_directory/mime/packages/partwise.xml

if [ "${1:-}" = --remove ]; then
    rm -f "$desktop_entry" "$icon_path" "$mime_path"
    echo "Partwise is no longer in your applications menu."
else
    mkdir -p "${desktop_entry%/*}" "${icon_path%/*}" "${mime_path%/*}"
    cp "$bundle_directory/_internal/resources/icons/partwise.png" "$icon_path"
    # The Exec key is unescaped twice, and % starts a field code.
    exec_path=$(printf %s "$bundle_directory/Partwise" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
    grep -v ^Exec= "$bundle_directory/partwise.desktop" >"$desktop_entry"
    printf 'Exec="%s" %%f\n' "$exec_path" >>"$desktop_entry"
    cat >"$mime_path" <<'XML'
<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-partwise">
    <comment>Partwise analysis</comment>
    <icon name="partwise"/>
    <glob pattern="*.partwise"/>
  </mime-type>
</mime-info>
XML
    echo "Partwise is in your applications menu. If you move this folder, run this again."
fi
# Both commands are optional.
update-mime-database "$data_directory/mime" 2>/dev/null || true
update-desktop-database "$data_directory/applications" 2>/dev/null || true
