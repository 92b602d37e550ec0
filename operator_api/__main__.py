from operator_api.cli.main import main

main()
