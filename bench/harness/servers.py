"""The contenders. Each writes what it needs into a scratch folder and gives its command."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .settings import BUILD, ROOT, Settings

HOST = "127.0.0.1"
BODY = "Hello, World!"
CONTENT_TYPE = "text/plain; charset=utf-8"
DOWNLOAD_BYTES = 100_000_000
ECHO_MODULE = "usr/lib/nginx/modules/ngx_http_echo_module.so"


def make_certificate(folder: Path, name: str, *options: str | Path) -> tuple[Path, Path]:
    """An ECDSA P-256 certificate and its key. It is self-signed, unless the options name a CA."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name}"
    command = ["openssl", *request.split(), "-out", str(certificate), "-keyout", str(key)]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return certificate, key


def set_options(overrides: Sequence[str]) -> list[str]:
    return [word for override in overrides for word in ("--set", override)]


@dataclass(frozen=True)
class Site:
    folder: Path
    port: int
    settings: Settings
    tls: bool

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o644)
        return path

    def make_certificate(self) -> tuple[Path, Path]:
        return make_certificate(self.folder, "localhost")


Command = Sequence[str | Path]
Server = Callable[[Site], Command]


def gyre(
    *settings: str, io: str = "io_uring", workers: int = 1, file: Path = BUILD / "bench/gyre.toml"
) -> Server:
    def command(site: Site) -> Command:
        overrides = [
            f"workers={workers}",
            f"listen={site.address}",
            f"state_dir={site.folder / 'state'}",
            f"io={io}",
            *settings,
            *site.settings.gyre_overrides,
        ]
        if site.tls:
            certificate, key = site.make_certificate()
            overrides += [f"tls.cert={certificate}", f"tls.key={key}"]
        return [BUILD / "bin/gyre", "run", file, *set_options(overrides)]

    return command


def floor(io: str = "io_uring") -> Server:
    return lambda site: [BUILD / "bench/bin/floor", io, site.address]


def blocking(model: str) -> Server:
    return lambda site: [BUILD / "bench/bin/blocking", model, site.address]


def node(site: Site) -> Command:
    program = f"""
        const route = "/sleep?ms=";
        require("node:http").createServer({{keepAliveTimeout: 75000}}, (request, response) => {{
          response.setHeader("Content-Type", "{CONTENT_TYPE}");
          if (request.url.startsWith(route)) {{
            setTimeout(() => response.end("ok"), Number(request.url.slice(route.length)));
          }} else {{
            response.end("{BODY}");
          }}
        }}).listen({{host: "{HOST}", port: {site.port}, backlog: 4096}});
    """
    return ["node", "-e", program]


def bun_serving(site: Site, preamble: str, route: str, handler: str, options: str = "") -> Command:
    program = f"""
        {preamble}
        const server = Bun.serve({{
          hostname: "{HOST}", port: {site.port}, development: false, {options}
          routes: {{"/plaintext": new Response("{BODY}"), "{route}": {handler}}},
        }});
    """
    return ["bun", site.write("server.js", program)]


def nginx_sleeping(site: Site) -> Command:
    installed = Path("/", ECHO_MODULE)
    module = installed if installed.exists() else ROOT / "build/peers" / ECHO_MODULE
    route = "location = /sleep { echo_sleep 0.010; echo -n ok; }"
    return nginx(site, route, f"load_module {module};")


def nginx_downloading(site: Site) -> Command:
    site.write("download", "0" * DOWNLOAD_BYTES)
    # With sendfile, nginx leaves encryption to a kernel that can do it. Or else it reads.
    options = "sendfile on; tcp_nopush on; output_buffers 2 128k;"
    route = f"location = /download {{ root {site.folder}; {options} }}"
    return nginx(site, f"{route} ssl_conf_command Options KTLS;")


def nginx_tls(site: Site) -> str:
    certificate, key = site.make_certificate()
    return f"""
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_session_cache shared:sessions:10m;
    """


def nginx(site: Site, routes: str = "", modules: str = "", beside: str = "") -> Command:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary_paths = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    configuration = f"""
        {modules}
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
          {beside}
          server {{
            listen {site.address} {"ssl" if site.tls else ""} reuseport deferred backlog=4096;
            {nginx_tls(site) if site.tls else ""}
            {routes}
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
