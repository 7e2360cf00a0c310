from eesp.cli import main

main(prog_name="eesp")
