from pcseg.cli import main

main()
