"""A real Neo4j Community server from Maven artifacts, on loopback, for tests and benchmarks."""

import fcntl
import os
import secrets
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import neo4j
import trustme
from cryptography.hazmat.primitives import serialization

VERSION = os.environ.get("GRAPHREC_TEST_NEO4J_VERSION", "5.26.30")
BROWSER = ("org.neo4j.client", "neo4j-browser", "5.24.0")
GDS_VERSION = "2.13.9"
GDS = [
    ("org.neo4j.gds", name, GDS_VERSION)
    for name in ("proc", "opengds-extension", "open-write-services", "open-model-catalog")
]

# Tests mostly plan new statements, and the optimising compiler costs them more than it saves.
FOR_TESTS = ["-Xmx768m", "-Xmn256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def java():
    home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=f"{home}/bin" if home else None)


def can_start():
    return bool(java() and shutil.which("mvn"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch_jars(version, gds):
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = cache / "graphrec" / f"neo4j-{version}{'-gds' * gds}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test workers start at the same time.
        if (folder / "lib").is_dir():
            return folder / "lib"
        dependencies = "".join(
            f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>"
            f"<version>{number}</version></dependency>"
            for group, name, number in [("org.neo4j", "neo4j", version), BROWSER, *GDS * gds]
        )
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>graphrec</groupId>"
            "<artifactId>test-server</artifactId><version>0</version>"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        goal = ["dependency:copy-dependencies", "-DoutputDirectory=partial"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=folder, check=True)
        (folder / "partial").rename(folder / "lib")
    return folder / "lib"


class Server:
    def __init__(self, home, heap=None, page_cache="512m", version=VERSION, gds=False):
        """With no `heap` it is a small server for tests."""
        self.home, self.version = Path(home), version
        self.java_options = [f"-Xmx{heap}"] if heap else FOR_TESTS
        self.jars = fetch_jars(version, gds)
        self.bolt_port, self.http_port = free_port(), free_port()
        self.uri = f"bolt://127.0.0.1:{self.bolt_port}"
        self.auth = ("neo4j", "pw" + secrets.token_hex(8))
        self.settings = {
            "server.bolt.listen_address": f"127.0.0.1:{self.bolt_port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.bolt_port}",
            "server.http.listen_address": f"127.0.0.1:{self.http_port}",
            "server.memory.pagecache.size": page_cache,
            "dbms.security.auth_enabled": "true",
            "dbms.usage_report.enabled": "false",
            "client.allow_telemetry": "false",
        }
        self.certificate = self._offer_tls()
        if not version.startswith("5."):
            self.settings |= {
                "db.query.default_language": "CYPHER_25",
                # Or the server announces itself on the local network.
                "server.fleet_discovery.enabled": "false",
                "dbms.fleet_manager.enabled": "false",
                "server.config.strict_validation.enabled": "false",
            }
        if gds:
            self.settings["dbms.security.procedures.unrestricted"] = "gds.*"
            (self.home / "plugins").mkdir(parents=True)
            for jar in self.jars.glob(f"*-{GDS_VERSION}.jar"):
                (self.home / "plugins" / jar.name).symlink_to(jar)

    def _offer_tls(self):
        """Let clients choose TLS, and return the file that they must trust."""
        folder, authority = self.home / "certificates", trustme.CA()
        folder.mkdir(parents=True)
        issued = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        pkcs8 = (
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        (folder / "private.key").write_bytes(key.private_bytes(*pkcs8))
        issued.cert_chain_pems[0].write_to_path(folder / "public.crt")
        authority.cert_pem.write_to_path(folder / "authority.pem")
        self.settings |= {
            "server.bolt.tls_level": "OPTIONAL",
            "dbms.ssl.policy.bolt.enabled": "true",
            "dbms.ssl.policy.bolt.base_directory": folder,
            "dbms.ssl.policy.bolt.client_auth": "NONE",
        }
        return folder / "authority.pem"

    def start(self):
        conf = self.home / "conf"
        conf.mkdir(parents=True, exist_ok=True)
        (conf / "neo4j.conf").write_text("".join(f"{k}={v}\n" for k, v in self.settings.items()))
        opens = [
            f"--add-opens=java.base/{p}=ALL-UNNAMED" for p in ("java.nio", "java.io", "sun.nio.ch")
        ]
        command = [java(), *self.java_options, *opens, "-cp", f"{self.jars}/*"]
        with (self.home / "console.log").open("ab") as log:
            if not (self.home / "data").exists():
                subprocess.run(
                    [
                        *command,
                        "org.neo4j.cli.AdminTool",
                        "dbms",
                        "set-initial-password",
                        self.auth[1],
                    ],
                    env=os.environ | {"NEO4J_HOME": str(self.home), "NEO4J_CONF": str(conf)},
                    stdout=log,
                    check=True,
                )
            main = "CommunityEntryPoint" if self.version.startswith("5.") else "Neo4jCommunity"
            arguments = [
                f"org.neo4j.server.{main}",
                f"--home-dir={self.home}",
                f"--config-dir={conf}",
            ]
            self.process = subprocess.Popen([*command, *arguments], stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.http_port), timeout=1).close()
                return self
            except OSError:
                time.sleep(0.2)
        self.kill()
        raise RuntimeError(
            f"Neo4j did not start:\n{(self.home / 'console.log').read_text()[-3000:]}"
        )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def driver(self):
        return neo4j.GraphDatabase.driver(
            self.uri, auth=self.auth, notifications_min_severity="OFF"
        )

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Relay:
    """A loopback port that leads to a test server, and can drop its connections as a network does."""

    def __init__(self, uri):
        self._server = urlsplit(uri).hostname, urlsplit(uri).port
        self._listener, self._sockets = socket.create_server(("127.0.0.1", 0)), []
        self.uri = f"bolt://127.0.0.1:{self._listener.getsockname()[1]}"
        self.drop_at = None  # Bytes that end the connection which next sends them.
        self.idle_seconds = None  # A connection ends when its client is silent for this long.

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._server)
                self._sockets += [client, server]
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                client.settimeout(self.idle_seconds)
                threading.Thread(target=self._send, args=(client, server), daemon=True).start()
                threading.Thread(target=self._reply, args=(client, server), daemon=True).start()

    def _send(self, client, server):
        with suppress(OSError):
            while sent := client.recv(1 << 16):
                if self.drop_at and self.drop_at in sent:
                    self.drop_at = None
                    break
                server.sendall(sent)
        _shut(client, server)

    def _reply(self, client, server):
        with suppress(OSError):
            while sent := server.recv(1 << 16):
                client.sendall(sent)
        _shut(client, server)

    def drop_connections(self):
        _shut(*self._sockets)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
