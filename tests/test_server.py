"""The embedded server, and passwords."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from fibrecat.db import embedded
from fibrecat.db.embedded import EmbeddedServer
from tests.harness import finish, require, wait_until


def test_eight_first_commands_race_to_start_and_migrate_in_an_awkward_folder(private):
    folder = private.folder / ("it's a $long, name " * 6).strip()
    folder.mkdir()
    awkward = replace(private, folder=folder)
    try:
        for process in [awkward.start("status") for _ in range(8)]:
            assert "pending" in finish(process).out
        assert awkward.value("SHOW listen_addresses") == ""
        assert "stars" in awkward.call("db", "shell", environment={"PSQLRC": psqlrc(folder)}).out
    finally:
        assert EmbeddedServer(folder).stop()


def psqlrc(folder):
    (folder / "psqlrc").write_text("\\dv\n")
    return str(folder / "psqlrc")


def test_only_the_owner_can_reach_the_server(private):
    private.run("status")
    server = EmbeddedServer(private.folder)
    assert [path.stat().st_mode & 0o077 for path in (server.folder, server.socket)] == [0, 0]


def test_root_can_do_without_user_namespaces(private, monkeypatch):
    require(os.getuid() == 0, "root")
    monkeypatch.setattr(embedded, "UNSHARE", ["false"])
    private.run("status")
    assert EmbeddedServer(private.folder).data.stat().st_uid == embedded.NOBODY


def test_password_reaches_no_message_or_process_list(catalogue):
    for url in ("postgresql://me:s3cret@127.0.0.1:1/x", "postgres:me:s3cret@x"):
        result = replace(catalogue, url=url).run("status", status=1 if "//" in url else 2)
        assert "s3cret" not in result.out + result.err
    password = conninfo_to_dict(catalogue.url).get("password", "s3cret")
    url = f"{catalogue.url} password={password}"
    assert password not in replace(catalogue, url=url).run("db", "url").out
    process = replace(catalogue, url=None).start("work", "rv", "--follow", "--db", url)
    try:
        wait_until(lambda: catalogue.count("vac.versions"))
        listing = subprocess.run(
            ["ps", "-ww", "-o", "args", "-p", str(process.pid)], capture_output=True, text=True
        ).stdout
        assert "--follow" in listing
        assert password not in listing
    finally:
        process.terminate()
        process.communicate()
    assert not Path(catalogue.folder / "postgres").exists()


def test_data_folder_in_use_on_another_host_is_left_alone(private):
    private.run("status")
    private.run("db", "stop")
    server = EmbeddedServer(private.folder)
    (server.folder / "host").write_text("node7")
    (server.data / "postmaster.pid").write_text("4194000\n")
    assert "is in use on node7" in private.run("status", status=1).err
    (server.data / "postmaster.pid").unlink()  # as stopping it there would
    private.run("status")
