from skillmine.cli import main

main()
