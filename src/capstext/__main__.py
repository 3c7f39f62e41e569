from capstext.cli.app import main

main()
