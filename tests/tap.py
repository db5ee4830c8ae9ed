"""A small TAP server on loopback that misbehaves on request."""

import io
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from astropy.table import Table


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        (query,) = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["QUERY"]
        server.queries.append(query)
        server.paths.append(self.path)
        fault = server.faults.pop(0) if server.faults else server.always
        if fault == "stall":
            time.sleep(1)
            return
        body = b"<html>Maintenance</html>" if fault == "html" else self.answer(query, fault)
        self.send_response(503 if fault == "503" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def answer(self, query, fault):
        rows = self.server.rows.sort_values("source_id")
        if span := re.search(r"BETWEEN (\d+) AND (\d+)", query):
            rows = rows[rows.source_id.between(*map(int, span.groups()))]
        if "COUNT" in query:
            table = Table({"n": [len(rows) + (fault == "miscount")]})
        else:
            table = Table.from_pandas(rows[: min(int(query.split()[2]), self.server.cap)])
            table.rename_column("source_id", "SOURCE_ID")  # as ESA's archive has spelt it
        table.write(body := io.BytesIO(), format="votable")
        return body.getvalue()


@contextmanager
def tap_server(rows):
    """Set `cap`, `faults` (one for each of the next requests) or `always` on what it yields."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.rows, server.cap, server.faults, server.always, server.queries = (
        rows,
        10**6,
        [],
        None,
        [],
    )
    server.paths = []
    server.settings = {
        "gaia__url": f"http://127.0.0.1:{server.server_port}/tap",
        "gaia__timeout_s": 0.7,
        "gaia__backoff_s": 0,
    }
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
