from eesp.commands.main import main

main(prog_name="eesp")
