from siteopt.cli.main import main

main()
