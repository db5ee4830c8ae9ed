"""The real DaCHS that `.ci/services` starts on loopback, used as docs/publishing.md says."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyvo
import requests

from tests.harness import program, require, wait_until

INPUTS, USER_CONFIG = Path("/var/gavo/inputs"), Path("/var/gavo/etc/userconfig.rd")


def tap_url():
    url = require(os.environ.get("TEST_TAP_URL"), "TEST_TAP_URL, from `.ci/services`")
    require(shutil.which("dachs") and os.geteuid() == 0, "DaCHS on this machine, and root")
    return url


def dachs(*arguments, user="dachsroot"):
    command = ["/usr/sbin/runuser", "-u", user, "--", "dachs", *arguments]
    environment = {"PATH": "/usr/sbin:/usr/bin"}
    done = subprocess.run(command, cwd="/", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Warning" not in done.stdout + done.stderr, done.stdout + done.stderr


@contextmanager
def serving(exports):
    """Yields a TAP service with these folders in it. Afterwards DaCHS is as it was."""
    url, names = tap_url(), [folder.name for folder in exports]
    before = USER_CONFIG.read_text() if USER_CONFIG.exists() else None
    feeds = "".join(f'<FEED source="{name}/q#examples"/>' for name in names)
    try:
        for folder in exports:
            shutil.copytree(folder, INPUTS / folder.name, dirs_exist_ok=True)
        USER_CONFIG.write_text(
            f'<resource schema="__system"><STREAM id="tapexamples">{feeds}</STREAM></resource>'
        )
        for name in names:
            dachs("import", f"{name}/q")
        dachs("serve", "reload", user="root")
        wait_until(lambda: requests.get(f"{url}/examples").ok, 30)
        yield pyvo.dal.TAPService(url)
    finally:
        USER_CONFIG.write_text(before) if before else USER_CONFIG.unlink()
        for name in names:
            dachs("drop", f"{name}/q")
            shutil.rmtree(INPUTS / name)
        dachs("serve", "reload", user="root")


def taplint(url, *options):
    """Its errors, warnings and failures. It can reach only loopback: its proxy refuses."""
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        settings = {"proxyHost": "127.0.0.1", "proxyPort": proxy.getsockname()[1]}
        java = [f"-D{kind}.{k}={v}" for kind in ("http", "https") for k, v in settings.items()]
        done = subprocess.run(
            [program("stilts"), "taplint", f"tapurl={url}", "report=EWF", *options],
            env=os.environ | {"JAVA_TOOL_OPTIONS": " ".join(java)},
            capture_output=True,
            text=True,
        )
    assert "Totals" in done.stdout, done.stderr
    return [line for line in done.stdout.splitlines() if line.startswith(("E-", "W-", "F-"))]
