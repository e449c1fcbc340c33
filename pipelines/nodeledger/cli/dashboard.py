"""`dashboard`."""

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, the_warehouse
from nodeledger.errors import NodeledgerError


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True, help="The port to listen on.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on. There is no login.")
@click.option("--open", "open_browser", is_flag=True, help="Open the dashboard in a browser.")
@fleet_options
def dashboard(port: int, host: str, open_browser: bool) -> None:
    """Serve the dashboard until stopped.

    It only reads the Parquet, holds up no load, and shows each new one by itself.

    \b
    Examples:
      nodeledger dashboard
      nodeledger dashboard --warehouse demo-warehouse --port 8600 --open
    """
    warehouse = the_warehouse()
    try:
        from nodeledger.dashboard import serve
    except ModuleNotFoundError:
        raise NodeledgerError("The dashboard needs the dashboard extra. Install nodeledger[dashboard].") from None

    url = serve.check_address(host, port)
    if not serve.is_loopback(host):
        output.warn(f"The dashboard has no login: anyone who can reach {url} can read the warehouse.")
    output.info(f"The dashboard of {warehouse} is at {url}. Press Ctrl-C to stop it.")
    if open_browser:
        serve.open_when_up(url, host, port)
    serve.serve(str(warehouse), host, port)
