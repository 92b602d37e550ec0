"""Builds the Containerfile with Buildah, on a base that is made here, so that no image registry is needed."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PIP_SETTINGS = ("index-url", "trusted-host", "default-timeout")


@dataclass
class Image:
    files: Path
    config: dict


@contextmanager
def built_in(folder):
    """In memory, which is quicker, and leaves nothing to delete."""
    subprocess.run(("mount", "--types", "tmpfs", "--options", "mode=755", "image", folder), check=True)
    try:
        yield _build(folder)
    finally:
        subprocess.run(("umount", "--lazy", folder), check=True)


def _build(folder):
    driver = "overlay" if "overlay" in Path("/proc/filesystems").read_text() else "vfs"
    (folder / "tmp").mkdir()
    (folder / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    (folder / "containers.conf").write_text(
        '[engine]\nhelper_binaries_dir = ["/usr/lib/podman"]\n[containers]\ndefault_ulimits = []\n'
    )
    environment = os.environ | {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "TMPDIR": str(folder / "tmp"),
    }

    def run(*command):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def buildah(*arguments):
        storage = ("--root", folder / "store", "--runroot", folder / "run", "--storage-driver", driver)
        return run("buildah", *storage, *arguments)

    policy = ("--signature-policy", folder / "policy.json")
    base = Path(buildah("mount", buildah("from", *policy, "--name", "base", "scratch")))
    run(*_bootstrap(base))
    _pass_on_pip_settings(base)
    buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "base")
    buildah("commit", *policy, "--rm", "base", "base")
    buildah(
        *("build", *policy, "--pull=never", "--isolation", "chroot", "--format", "docker"),
        *("--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"),
        *("--build-arg", "BASE=base", "--tag", "sayso", ROOT),
    )
    config = json.loads(buildah("inspect", "--type", "image", "sayso"))["Docker"]["config"]
    return Image(Path(buildah("mount", buildah("from", *policy, "--pull=never", "sayso"))), config)


def _bootstrap(target):
    """Debian with Python, from the mirror that this machine's apt uses and with its settings."""
    query = ("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Label: Debian")
    sources = subprocess.check_output(query, text=True).splitlines()
    assert sources, "this needs Debian, after `apt-get update`"
    suite, mirror = min(sources).split()
    settings = subprocess.check_output(("apt-config", "dump", "--no-empty", "Acquire"), text=True)
    return (
        *("mmdebstrap", "--mode=root", "--variant=apt", "--include=python3-venv,ca-certificates"),
        *(f"--aptopt={line}" for line in settings.splitlines() if "Check-" in line or "Proxy" in line),
        *("--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/locale/*"),
        *(suite, target, mirror),
    )


def _pass_on_pip_settings(base):
    settings = {name: os.environ.get(f"PIP_{name.upper().replace('-', '_')}") for name in _PIP_SETTINGS}
    if authorities := os.environ.get("PIP_CERT"):
        settings["cert"] = "/etc/pip.pem"
        shutil.copyfile(authorities, base / "etc" / "pip.pem")
    lines = [f"{name} = {value}\n" for name, value in settings.items() if value]
    lines.append("compile = false\n")  # The tests compile only what they use.
    (base / "etc" / "pip.conf").write_text("".join(["[global]\n", *lines]))
