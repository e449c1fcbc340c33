"""`dashboard`."""

import re
import webbrowser
from threading import Thread

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, the_config, the_warehouse
from nodeledger.errors import NodeledgerError, UsageError


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True, help="The port to listen on.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on. There is no login.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="Also accept this name in the Host header, such as a proxy's public name. Can be repeated.",
)
@click.option("--open", "open_browser", is_flag=True, help="Open the dashboard in a browser.")
@fleet_options
def dashboard(port: int, host: str, allowed_hosts: tuple[str, ...], open_browser: bool) -> None:
    """Serve the web dashboard.

    The dashboard only reads the warehouse, so it never blocks a load. An open page shows new data by itself.

    \b
    Examples:
      nodeledger dashboard
      nodeledger dashboard --warehouse demo-warehouse --port 8600 --open
    """
    if wrong := [name for name in allowed_hosts if not re.fullmatch(r"(\*\.)?[\w.-]+|\[[\w:.]+\]", name)]:
        raise UsageError(f'--allow-host takes a name with no port, such as nodes.example.com, not "{wrong[0]}".')
    warehouse = the_warehouse()
    try:
        from nodeledger.dashboard import serve
    except ModuleNotFoundError:  # Also that of a package's metadata.
        raise NodeledgerError("The dashboard needs the dashboard extra. Install nodeledger[dashboard].") from None

    listener, url = serve.listen(host, port), f"http://{serve.in_url(host)}:{port}"
    if not serve.is_loopback(listener):
        output.warn(f"The dashboard has no login: anyone who can reach {url} can read the warehouse.")
    output.info(f"The dashboard of {warehouse} is at {url}. Press Ctrl-C to stop it.")
    if open_browser:
        Thread(target=webbrowser.open, args=[url], daemon=True).start()
    serve.serve(warehouse, the_config(), listener, host, allowed_hosts)
