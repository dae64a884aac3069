from handicate.cli.main import main

main()
