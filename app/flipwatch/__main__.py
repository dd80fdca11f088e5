from flipwatch.cli import main

main()
