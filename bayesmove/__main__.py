from bayesmove.cli.main import main

main()
