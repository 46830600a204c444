import sys

from deadpan.cli.main import main

sys.exit(main())
