"""Products: the names under which an advisory's package and a node's software find each other.

One is `kubelet`, a runtime such as `containerd 2`, or a kernel with its distribution, release and flavour, such as
`Ubuntu 22.04 gke 5.15`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

RPM_DISTRIBUTIONS = ("Red Hat", "AlmaLinux", "Rocky Linux", "Azure Linux")
WHOLE_PROJECT = ("k8s.io/kubernetes", "github.com/kubernetes/kubernetes")
"""These hold the API server and kubectl too."""

_MODULES = {
    **dict.fromkeys(WHOLE_PROJECT, "kubelet"),
    "k8s.io/kubelet": "kubelet",
    "k8s.io/kubernetes/cmd/kubelet": "kubelet",
    "k8s.io/kubernetes/pkg/kubelet": "kubelet",
    "github.com/containerd/containerd": "containerd 1",
    "github.com/containerd/containerd/v2": "containerd 2",
    "github.com/cri-o/cri-o": "cri-o",
    # Not moby/moby/v2, whose numbers are not those of Docker's releases.
    "github.com/docker/docker": "docker",
    "github.com/moby/moby": "docker",
}
_UBUNTU_RELEASE = re.compile(r"Ubuntu:(?:[\w-]+:)*?(\d\d\.\d\d)\b")
_UBUNTU_KERNEL = re.compile(
    r"linux(?!-(?:meta|signed|restricted|firmware|base|atm))((?:-[a-z][a-z0-9]*)*)(?:-([\d.]+))?"
)
_NO_FLAVOUR = re.compile(r"-(hwe|edge|lts-\w+|64k|lpae)\b")
_SERIES = re.compile(r"\d+\.\d+")
_RELEASE = re.compile(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(-(?:alpha|beta|rc)\.?(?:0|[1-9]\d{0,8})\b)?(.*)")
_UBUNTU_UNAME = re.compile(r"((\d+\.\d+)\.0-[1-9]\d{0,3})(-[a-z][a-z0-9-]*)")
_DEBIAN_UNAME = re.compile(
    r"(\d+\.\d+)\.(?:0-\d+|(\d+)\+deb\d+(?:\+\d+)?)(?:-cloud|-rt)?-(?:amd64|arm64|ppc64el|s390x)"
)
_RED_HAT_UNAME = re.compile(
    r"(\d[\d.]*-[\w.]*\.el(\d+)(?:_(\d+))?(?:\.\d+)*)\.(?:x86_64|aarch64|ppc64le|s390x)(\+\w+)?"
)
_AZURE_UNAME = re.compile(r"\d[\d.]*-\d+\.(?:azl|cm)(\d+)")


class Software(NamedTuple):
    """As the macro software_run gives it."""

    component: str
    version: str
    platform: str


class Reading(NamedTuple):
    """What a node's version says. It lies from `lowest` to `highest`, which are None if it says nothing."""

    products: tuple[str, ...] = ()
    lowest: str | None = None
    highest: str | None = None
    is_providers_build: bool = False


def product_of(ecosystem: str, package: str) -> str | None:
    """None for a package that no node reports. An Ubuntu kernel's still lacks its series."""
    distribution, *rest = ecosystem.split(":")
    if distribution.lower() in ("go", "kubernetes"):
        return _MODULES.get(package)
    if (release := _UBUNTU_RELEASE.match(ecosystem)) and (kernel := _UBUNTU_KERNEL.fullmatch(package)):
        return f"Ubuntu {release[1]} {_flavour(kernel[1])}"
    if distribution == "Debian" and rest and re.fullmatch(r"linux(-[\d.]+)?", package):
        return f"Debian {rest[0]} {package}"
    if distribution == "Red Hat" and rest[1:] and rest[0].startswith(("enterprise_linux", "rhel_")):
        rest = [rest[1].partition(".")[0] if rest[0] == "enterprise_linux" else rest[1]]
    if distribution in RPM_DISTRIBUTIONS and rest and rest[0][:1].isdigit() and package in ("kernel", "kernel-rt"):
        return f"{distribution} {rest[0].removesuffix('.0') if distribution == 'Azure Linux' else rest[0]} {package}"
    return None


def series_in(package: str) -> str | None:
    """That of an Ubuntu kernel which was backported from a later release, such as linux-azure-6.5."""
    return found[0] if (found := _SERIES.search(package)) else None


def with_series(product: str, package: str, versions: Iterable[str]) -> list[str]:
    """Ubuntu has a package for each series of a flavour, and the ranges of each begin at 0."""
    if not product.startswith("Ubuntu"):
        return [product]
    named = {series_in(package)} - {None} or {found[0] for each in versions if (found := _SERIES.match(each))}
    return sorted(f"{product} {series}" for series in named) or [product]


def component_of(product: str) -> str:
    return "kubelet" if product == "kubelet" else "runtime" if product in _MODULES.values() else "kernel"


def read(software: Software) -> Reading:
    # The libraries refuse other digits than ours, and numbers of any length.
    software = software._replace(version=re.sub(r"[^ -~]|\d{20,}", "?", software.version))
    if software.component == "kernel":
        return _kernel(software.version, software.platform)
    name, _, version = (
        software.version.rpartition("://") if software.component == "runtime" else ("kubelet", "", software.version)
    )
    found = _RELEASE.fullmatch(version)
    # A major version of 0 is a placeholder, and Azure once numbered its builds of Docker 3.0.
    if found and (int(found[1]) == 0 or (name == "docker" and 1 < int(found[1]) < 17)):
        found = None
    products: tuple[str, ...] = (name,) * (name in _MODULES.values())
    if name == "containerd":
        products = (f"{name} {int(found[1])}",) if found else ("containerd 1", "containerd 2")
    if not found:
        return Reading(products)
    release = f"{'.'.join(str(int(part)) for part in found.groups()[:3])}{found[4] or ''}"
    return Reading(products, release, release, found[5] not in ("", "-ce"))


def _flavour(ending: str) -> str:
    return _NO_FLAVOUR.sub("", ending).removeprefix("-") or "generic"


def _kernel(uname: str, os_image: str) -> Reading:
    if (release := re.match(r"Ubuntu (\d\d\.\d\d)", os_image)) and (found := _UBUNTU_UNAME.fullmatch(uname)):
        product = f"Ubuntu {release[1]} {_flavour(found[3])}"
        return Reading((f"{product} {found[2]}", product), found[1], found[1])
    if (release := re.match(r"Debian GNU/Linux (\d+)", os_image)) and (found := _DEBIAN_UNAME.fullmatch(uname)):
        # Before Debian 13, uname gives only the series. Since then it lacks only the revision.
        series, low, high = found[1], found[2] or "0", found[2] or "99999"
        products = (f"Debian {release[1]} linux", f"Debian {release[1]} linux-{series}")
        return Reading(products, f"{series}.{low}-1", f"{series}.{high}-99999")
    if found := _AZURE_UNAME.fullmatch(uname):
        is_own = "Azure Linux" in os_image or "Mariner" in os_image
        return Reading((f"Azure Linux {found[1]} kernel",) * is_own, uname, uname)
    distribution = next((name for name in RPM_DISTRIBUTIONS if os_image.startswith(name)), None)
    if distribution and (found := _RED_HAT_UNAME.fullmatch(uname)):
        package = "kernel-rt" if found[4] == "+rt" or ".rt" in uname else "kernel"
        releases = [found[2], *[f"{found[2]}.{found[3]}"] * bool(found[3])]
        return Reading(tuple(f"{distribution} {each} {package}" for each in releases), found[1], found[1])
    return Reading()
