#!/usr/bin/env bash
# Usage: system_packages.sh [--qt | --bundle] [PACKAGE...]
# Install the missing Debian packages, or print the command if that would need a password.
# --qt adds Qt's libraries and a font; --bundle adds those and PyInstaller's objdump.
set -u
required=() optional=() # Qt starts without the optional ones under Wayland or offscreen

# Print the package of each LIBRARY:PACKAGE whose library the dynamic loader cannot find.
find_missing_packages() {
    for pair; do
        [[ -z $(LD_PRELOAD=${pair%:*} env true 2>&1) ]] || echo "${pair#*:}"
    done
}

if [[ ${1-} == --qt || ${1-} == --bundle ]]; then
    required=($(find_missing_packages libEGL.so.1:libegl1 libGL.so.1:libgl1 \
        libdbus-1.so.3:libdbus-1-3 libfontconfig.so.1:libfontconfig1 \
        libglib-2.0.so.0:libglib2.0-0 libxkbcommon.so.0:libxkbcommon0))
    optional=($(find_missing_packages libX11-xcb.so.1:libx11-xcb1 \
        libxcb-cursor.so.0:libxcb-cursor0 libxcb-icccm.so.4:libxcb-icccm4 \
        libxcb-keysyms.so.1:libxcb-keysyms1 libxcb-randr.so.0:libxcb-randr0 \
        libxcb-shape.so.0:libxcb-shape0 libxcb-sync.so.1:libxcb-sync1 \
        libxcb-xfixes.so.0:libxcb-xfixes0 libxkbcommon-x11.so.0:libxkbcommon-x11-0))
    font_directories=(/usr/{,local/}share/fonts/ ~/.local/share/fonts/ ~/.fonts/)
    [[ $(find "${font_directories[@]}" -name '*.[ot]t[cf]' -print -quit 2>/dev/null) ]] ||
        optional+=(fonts-dejavu-core)
    if [[ $1 == --bundle ]]; then
        required+=("${optional[@]}") optional=()
        command -v objdump >/dev/null || required+=(binutils)
    fi
    shift
fi
for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
        required+=("$package")
done
packages=("${required[@]}" "${optional[@]}")
((${#packages[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ! command -v apt-get >/dev/null; then
    echo "Partwise needs this system's equivalents of these packages: ${packages[*]}"
else
    if [[ $(id -u) == 0 ]] || { apt=(sudo -n "${apt[@]}") && sudo -n true 2>/dev/null; }; then
        echo "Installing system packages: ${packages[*]}"
        "${apt[@]}" update # fails if one source is unreachable, which need not affect the install
        "${apt[@]}" install --no-install-recommends "${packages[@]}" && exit 0
    fi
    echo "Partwise needs some system packages. This line installs them:"
    echo "sudo apt-get update && sudo apt-get install -y ${packages[*]}"
fi
((${#required[@]} == 0))
