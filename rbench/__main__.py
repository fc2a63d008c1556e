import sys

from rbench.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
