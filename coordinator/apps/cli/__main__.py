from coordinator.apps.cli import main

main()
