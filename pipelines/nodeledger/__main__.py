"""The process of the command line."""

import gc


def run() -> None:
    # Imports make a great many objects and no garbage, and neither they nor the exit should wait for a collection.
    gc.set_threshold(200_000)
    from nodeledger.cli import main, output

    output.escape_what_cannot_be_encoded()
    try:
        main(prog_name="nodeledger")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
