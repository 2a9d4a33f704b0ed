"""The contenders. Each writes what it needs into a scratch folder and gives its command."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .settings import BUILD, Settings

HOST = "127.0.0.1"
BODY = "Hello, World!"
CONTENT_TYPE = "text/plain; charset=utf-8"


@dataclass(frozen=True)
class Site:
    folder: Path
    port: int
    settings: Settings

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o644)
        return path


Command = Sequence[str | Path]
Server = Callable[[Site], Command]


def gyre(io: str = "io_uring", workers: int = 1, accept: str | None = None) -> Server:
    def command(site: Site) -> Command:
        overrides = [
            f"workers={workers}",
            f"listen={site.address}",
            f"state_dir={site.folder / 'state'}",
            f"io={io}",
            *([f"accept={accept}"] if accept else []),
            *site.settings.gyre_overrides,
        ]
        options = [word for override in overrides for word in ("--set", override)]
        return [BUILD / "bin/gyre", "run", BUILD / "bench/gyre.toml", *options]

    return command


def floor(io: str = "io_uring") -> Server:
    return lambda site: [BUILD / "bench/bin/floor", io, site.address]


def nginx(site: Site) -> Command:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary_paths = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    configuration = f"""
        daemon off;
        pid nginx.pid;
        error_log stderr;
        worker_processes 1;
        worker_rlimit_nofile 18000;
        events {{
          worker_connections 18000;
          multi_accept on;
        }}
        http {{
          {temporary_paths}
          access_log off;
          server_tokens off;
          keepalive_requests 1000000000;
          default_type "{CONTENT_TYPE}";
          server {{
            listen {site.address} reuseport deferred backlog=4096;
            location = /plaintext {{ return 200 "{BODY}"; }}
          }}
        }}
    """
    path = site.write("nginx.conf", configuration)
    return ["nginx", "-e", "stderr", "-p", site.folder, "-c", path]


def h2o(site: Site) -> Command:
    # h2o logs no access unless told to. It keeps a served file open, so no request opens it.
    configuration = f"""
        listen: {{host: {HOST}, port: {site.port}}}
        num-threads: 1
        max-connections: 18000
        send-server-name: OFF
        file.etag: OFF
        file.mime.setdefaulttype: "{CONTENT_TYPE}"
        hosts:
          default:
            paths:
              /plaintext:
                file.file: "{site.write("plaintext", BODY)}"
    """
    return ["h2o", "--conf", site.write("h2o.conf", configuration)]
