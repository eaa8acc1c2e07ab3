from kenning.frontends.cli import main

main()
