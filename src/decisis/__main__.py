from decisis.app.cli import main

main()
