from tscbench.cli import main

main()
