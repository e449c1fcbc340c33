from nodeledger.cli import main

main(prog_name="nodeledger")
